# A cluster of the kind in timer-executor.mjs, and a job for it.
apiVersion: muster.dev/v1
kind: Cluster
metadata: { name: clock }
spec:
  executor: timer
  options: { timers: 2 }
---
apiVersion: muster.dev/v1
kind: Job
metadata: { name: naps }
spec:
  clusters: [clock]
  gang: none
  groups:
    - replicas: 4
      command: [sleep, 0.2]
      resources: { cpu: 0, timers: 1 }
