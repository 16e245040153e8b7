# PyTorch on two nodes of 8 GPUs. torchrun finds its peers and its number of processes in the PET_ variables.
# It needs the secret "hf" and the claim "imagenet", with train.py on it, in the cluster's namespace.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: training, labels: { project: demo } }
spec:
  retries: 2
  timeLimit: 12h
  ttl: 2d
  volumes:
    - { name: checkpoints, size: 100Gi, mountPath: /checkpoints }
    - { claim: imagenet, mountPath: /data, readOnly: true }
  groups:
    - name: worker
      replicas: 2
      image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
      command: [torchrun, /data/train.py]
      env:
        EPOCHS: 90
        HF_TOKEN: { secret: hf, key: token }
      resources: { cpu: 32, memory: 256Gi, gpu: 8 }
      podTemplate:
        spec:
          tolerations:
            - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
