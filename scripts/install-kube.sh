#!/usr/bin/env bash
# Installs what the cluster tests and benchmarks run, outside the repository. Running it again costs nothing.
#   control plane, kubelet, kubectl, CoreDNS    from conda-forge, with micromamba
#   Helm                                        the same
#   container runtime, CNI plugins, busybox     from Debian; only as root, which a real node needs anyway
#   OpenSSH, for an image that tests log in to  the same
# MUSTER_KUBE_TOOLS chooses the folder. The real node runs as another user, who must be able to read it.
set -euo pipefail
umask 022

kubernetes=1.34
conda_packages=("kubernetes-server=$kubernetes" "kubernetes-node=$kubernetes" "kubernetes-client=$kubernetes" etcd coredns)
# Unpacked and not installed, because installing containerd would start it as a service of this machine.
unpacked_packages=(containerd runc containernetworking-plugins busybox-static)
system_packages=(socat iproute2 libseccomp2 openssl util-linux)
# Installing the server would start it too. The client brings all of its libraries but one.
ssh_unpacked=(openssh-server openssh-client)
ssh_system=(openssh-client libwrap0)

# Keep in step with test/harness/kube/tools.ts.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
tools=${MUSTER_KUBE_TOOLS:-$cache/muster-kube}

say() { echo "install-kube: $*" >&2; }

# Runs install_PART unless its stamp lists the same packages. The stamp is written last, so a broken run is redone.
once() {
  local part=$1 stamp=$tools/$1.installed
  shift
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  say "installing $* in $tools/$part"
  rm -rf "$stamp" "${tools:?}/$part"
  "install_$part" "$@"
  echo "$*" >"$stamp"
}

install_conda() {
  if ! command -v micromamba >/dev/null; then
    say "micromamba is not on PATH; install it and run this again"
    exit 1
  fi
  micromamba create --yes --quiet --root-prefix "$tools/mamba" --prefix "$tools/$part" \
    --override-channels --channel conda-forge "$@" >&2
  # The programs are hard links into the download cache, so they outlive it.
  rm -rf "$tools/mamba"
}

install_helm() { install_conda "$@"; }

install_debian() { unpack_and_install "${unpacked_packages[*]}" "${system_packages[*]}"; }

install_ssh() { unpack_and_install "${ssh_unpacked[*]}" "${ssh_system[*]}"; }

unpack_and_install() {
  local archives=$tools/$part/archives unpacked installed
  read -ra unpacked <<<"$1"
  read -ra installed <<<"$2"
  mkdir -p "$archives"
  chown _apt "$archives"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade "${installed[@]}" >/dev/null
  (cd "$archives" && apt-get download -qq "${unpacked[@]}")
  for archive in "$archives"/*.deb; do dpkg --extract "$archive" "$tools/$part"; done
  rm -rf "$archives"
}

mkdir -p "$tools"
# Two checkouts may install at the same moment.
exec 9>"$tools/lock"
if command -v flock >/dev/null; then flock 9; fi

once conda "${conda_packages[@]}"
once helm kubernetes-helm
if ((EUID == 0)) && command -v apt-get >/dev/null; then
  once debian "${unpacked_packages[@]}" "${system_packages[@]}"
  once ssh "${ssh_unpacked[@]}" "${ssh_system[@]}"
else
  say "the container runtime needs root on Debian; tests on a real kubelet will be skipped"
fi
