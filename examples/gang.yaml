# A leader and three workers that start together. Each worker sends its rank to the leader.
apiVersion: muster.dev/v1
kind: Job
metadata: { name: gang }
spec:
  timeLimit: 5m
  groups:
    - name: leader
      resources: { cpu: 0.25 }
      command:
        - node
        - -e
        - |
          const { MASTER_ADDR, MASTER_PORT, WORLD_SIZE } = process.env;
          const ranks = [];
          const server = require("net").createServer((socket) => socket.on("data", (rank) => {
            if (ranks.push(Number(rank)) < WORLD_SIZE - 1) return;
            console.log("heard from ranks", ranks.sort().join(", "));
            server.close();
          }));
          server.listen(MASTER_PORT, MASTER_ADDR);
    - name: worker
      replicas: 3
      resources: { cpu: 0.25 }
      command:
        - node
        - -e
        - |
          const { MASTER_ADDR, MASTER_PORT, RANK } = process.env;
          // The leader may not be listening yet.
          const call = () => require("net").connect(MASTER_PORT, MASTER_ADDR).on("error", () => setTimeout(call, 100)).end(RANK);
          call();
