# Three pods that start together. The workers fetch a page from the leader, which they find by MASTER_ADDR.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: pod-gang }
spec:
  timeLimit: 10m
  groups:
    - name: leader
      image: busybox:1.37
      resources: { cpu: 0.1, memory: 64Mi }
      command:
        - sh
        - -c
        - |
          mkdir -p /tmp/cgi-bin && cd /tmp && touch callers
          printf '#!/bin/sh\necho; echo hello from rank 0; echo "$QUERY_STRING" >> /tmp/callers\n' > cgi-bin/hello
          chmod +x cgi-bin/hello
          httpd -p "$MASTER_PORT"
          until [ "$(sort -u callers | wc -l)" -eq $((WORLD_SIZE - 1)) ]; do sleep 1; done
          sleep 1
    - name: worker
      replicas: 2
      image: busybox:1.37
      resources: { cpu: 0.1, memory: 64Mi }
      command:
        - sh
        - -c
        - until wget -qO- "http://$MASTER_ADDR:$MASTER_PORT/cgi-bin/hello?$RANK" 2>/dev/null; do sleep 1; done
