# Two teams share 16 GPUs. Each is served first up to its min, and may borrow what the other leaves idle.
apiVersion: muster.dev/v1
kind: Queue
metadata: { name: research }
spec:
  max: { gpu: 16 }
  defaultTimeLimit: 4h
  maxTimeLimit: 7d
---
apiVersion: muster.dev/v1
kind: Queue
metadata: { name: research.vision }
spec:
  min: { gpu: 8 }
  weight: 2
---
apiVersion: muster.dev/v1
kind: Queue
metadata: { name: research.speech }
spec:
  min: { gpu: 4 }
  max: { gpu: 8 }
