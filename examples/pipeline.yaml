# Jobs that wait for each other. They pass files through the directory that they were submitted from.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: prepare }
spec:
  groups:
    - command: [sh, -c, seq 100 > numbers.txt]
---
apiVersion: muster.dev/v1
kind: Job
metadata: { name: count }
spec:
  after: [prepare]
  groups:
    - command: [grep, -c, "7", numbers.txt]
---
# This one is Skipped when all goes well.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: alert }
spec:
  after: [{ job: count, condition: failed }]
  groups:
    - command: [echo, counting failed]
---
apiVersion: muster.dev/v1
kind: Job
metadata: { name: tidy }
spec:
  after: [{ job: count, condition: finished }]
  groups:
    - command: [rm, -f, numbers.txt]
