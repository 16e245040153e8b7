// An executor whose nodes are in its options. Its tasks run for ever, and their GPUs are as busy as their LOAD says.
export default {
  name: "cloud",
  capabilities: ["processes", "nodeChanges"],
  parseOptions: (options) => options,
  create({ options }) {
    const nodes = new Map(options.pools.flatMap(nodesOf).map((node) => [node.name, node]));
    const tasks = new Map();
    let report;
    return {
      async register() {},
      async watch(reporter) {
        report = reporter;
        for (const node of nodes.values()) report({ type: "node", node });
      },
      async start(task) {
        tasks.set(task.id, task);
        report({ type: "taskStarted", taskId: task.id, atMs: Date.now() });
      },
      async stop({ id }) {
        report({ type: "taskEnded", taskId: id, atMs: Date.now(), exitCode: 143 });
      },
      async measure(wanted) {
        const measured = wanted.map(({ id }) => tasks.get(id)).filter((task) => task?.env.LOAD);
        const readingOf = ({ gpus, env }) => ({ gpus: gpus.map((id) => ({ id, utilization: Number(env.LOAD) })) });
        return new Map(measured.map((task) => [task.id, readingOf(task)]));
      },
      async changeNode(name, { drained }) {
        const node = { ...nodes.get(name), unschedulable: drained ? "it is cordoned" : undefined };
        nodes.set(name, node);
        report({ type: "node", node });
      },
      async close() {},
    };
  },
};

/** In a pool's name, * stands for a node's number, and # for a few letters that follow from it. */
function nodesOf({ name, count = 1, gpus, model, rackSize, labels, ...rest }) {
  return Array.from({ length: count }, (_, at) => {
    const rack = Math.floor(at / rackSize);
    const place = rackSize && { zone: `us-central1-${"abc"[Math.floor(rack / 20)]}`, rack: `r${rack + 1}` };
    return {
      name: name.replace("*", at + 1).replace("#", (46_656 + ((at * 1_000_003) % 1_632_960)).toString(36)),
      capacity: { cpu: "208", memory: "1800Gi" },
      gpus: Array.from({ length: gpus }, (_, id) => ({ id: `${id}`, model })),
      labels: { ...labels, ...place },
      ...rest,
    };
  });
}
