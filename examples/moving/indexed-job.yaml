# A Kubernetes Job, as it is. With no cluster at hand:
#   muster submit --cluster local --wait indexed-job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: shards-
spec:
  completions: 3
  parallelism: 2
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: count
          image: busybox:1.37
          command: [sh, -c, 'echo "shard $JOB_COMPLETION_INDEX, or $0"']
          args: ["part-$(JOB_COMPLETION_INDEX)"]
          resources:
            requests: { cpu: 100m }
