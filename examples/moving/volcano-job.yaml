# A Volcano Job that ends when its client does. It needs a Kubernetes cluster, and no Volcano:
#   muster submit --wait volcano-job.yaml
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: roll-call
spec:
  schedulerName: volcano
  plugins:
    env: []
    svc: []
  tasks:
    - name: client
      replicas: 1
      policies:
        - { event: TaskCompleted, action: CompleteJob }
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: client
              image: busybox:1.37
              command: [sh, -c]
              args:
                - |
                  for host in $(cat /etc/volcano/server.host); do
                    until wget -qO- http://$host:8080 2> /dev/null; do sleep 0.2; done
                  done
    - name: server
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
            - name: server
              image: busybox:1.37
              command:
                [
                  sh,
                  -c,
                  'mkdir /www; echo "server $VC_TASK_INDEX of $VC_SERVER_NUM" > /www/index.html; httpd -f -p 8080 -h /www',
                ]
