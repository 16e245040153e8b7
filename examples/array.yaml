# Ten independent tasks, three at a time. Task 4 fails at first, and it alone runs again.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: array }
spec:
  gang: none
  parallelism: 3
  retries: 1
  groups:
    - replicas: 10
      resources: { cpu: 0.1 }
      command:
        - sh
        - -c
        - |
          if [ "$MUSTER_INDEX" = 4 ] && [ "$MUSTER_ATTEMPT" = 1 ]; then exit 1; fi
          echo "part $MUSTER_INDEX done on attempt $MUSTER_ATTEMPT"
