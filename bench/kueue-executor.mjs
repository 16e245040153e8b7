// An executor that only keeps time, in memory: a task `[sleep, MILLISECONDS]` ends after that long.

export default {
  name: "stopwatch",
  capabilities: ["processes"],
  parseOptions: (options) => options,
  create({ options: { nodes, ...capacity } }) {
    const timers = new Map();
    let report;
    const end = (taskId, how) => {
      clearTimeout(timers.get(taskId));
      timers.set(taskId, undefined);
      report({ type: "taskEnded", taskId, atMs: Date.now(), ...how });
    };
    return {
      async register() {},
      async watch(reporter) {
        report = reporter;
        for (let at = 0; at < nodes; at++) report({ type: "node", node: { name: `node-${at}`, capacity } });
      },
      async start({ id, command: [, ms] }) {
        if (timers.has(id)) return;
        timers.set(id, setTimeout(end, Number(ms), id, { exitCode: 0 }));
        report({ type: "taskStarted", taskId: id, atMs: Date.now() });
      },
      async stop({ id }) {
        if (!timers.has(id)) end(id, { reason: "Lost" });
        else if (timers.get(id)) end(id, { exitCode: 143 });
      },
      forget: (id) => timers.delete(id),
      async close() {
        for (const timer of timers.values()) clearTimeout(timer);
      },
    };
  },
};
