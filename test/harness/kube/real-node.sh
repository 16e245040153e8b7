#!/usr/bin/env bash
# The init of a real node: process 1 of namespaces that real-node.ts made, in a folder that holds its configuration.
# Each line of input is a port to relay to the host. When the input ends, so does this script, and the kernel then
# takes down every process, mount and link of the node.
set -euo pipefail
name=$1 address=$2 kubelet_port=$3
((BASHPID == 1)) || { echo "this must run in namespaces of its own" >&2; exit 1; }

hostname "$name"
for path in /run /var/lib /var/log; do mount --types tmpfs none "$path"; done
# The kubelet's volume mounts must reach the containers.
mount --make-rshared /
# A driver that runs on the host registers by a socket in this folder.
mkdir --parents plugins /var/lib/kubelet/plugins_registry
mount --bind plugins /var/lib/kubelet/plugins_registry
ip link set lo up
# With no address of its own a bridge borrows a pod's, and when that pod goes the others lose the node for half a minute.
ip link add name pods address 02:00:00:00:00:01 up type bridge
ip address add "$address/24" dev pods

trap 'exit 1' USR1
# The node is of no use without any one of its parts.
keep() {
  local log=$1.log
  "$@" >>"$log" 2>&1 || true
  echo "$1 ended:"
  tail --lines 20 "$log"
  kill -USR1 1
}

keep containerd --config containerd.toml &
keep socat UNIX-LISTEN:kubelet.sock,fork "TCP:127.0.0.1:$kubelet_port,nodelay" &
{
  for image in *.tar; do
    until ctr --namespace k8s.io images import "$image" >>ctr.log 2>&1; do sleep 0.1; done
  done
  keep coredns -conf Corefile &
  keep kubelet --config kubelet.json --kubeconfig kubeconfig --node-ip "$address"
} &

while read -r port; do
  keep socat -d -d -lf "relay-$port.log" "TCP-LISTEN:$port,fork,reuseaddr,nodelay" "UNIX-CONNECT:host-$port.sock" &
done
