# Three workers share eight cameras. From this folder:
#   muster apply swarm.yaml
#   muster scale swarm cameras 5
#   muster logs cameras --prefix
apiVersion: muster.dev/v1
kind: Swarm
metadata:
  name: cameras
spec:
  replicas: 3
  items: [cam-1, cam-2, cam-3, cam-4, cam-5, cam-6, cam-7, cam-8]
  handover: live
  template:
    command: [node, swarm-worker.mjs]
    resources: { cpu: 0.1 }
