// What a job says of its own course: the order of its groups, its policies, and when it has succeeded.
import { describe, expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, type Rig, rig } from "./rig.ts";

const group = (name: string, more = {}) => ({ name, command: ["work"], ...more });
const after = (groups: string[], condition?: string) => ({ dependsOn: { groups, condition } });
const running = (muster: Rig) =>
  muster
    .running("it")
    .map(({ group, index, attempt }) => `${group}-${index}#${attempt}`)
    .sort();
const idOf = (muster: Rig, name: string) =>
  muster.running("it").find(({ group, index }) => `${group}-${index}` === name).id;

async function end(muster: Rig, name: string, how: object = { exitCode: 0 }) {
  muster.cluster.end(idOf(muster, name), how);
  await muster.clock.advance();
}

/** Has the tasks that others wait for start unready, as on Kubernetes, and gives the way to make one ready. */
function withProbes(muster: Rig) {
  const { cluster } = muster;
  const ready = new Set<string>();
  const connect = cluster.connect.bind(cluster);
  cluster.connect = () => {
    const executor = connect();
    const tell = ({ id, isAwaited }) =>
      isAwaited && cluster.report({ type: "taskReady", taskId: id, isReady: ready.has(id) });
    return {
      ...executor,
      async watch(report) {
        await executor.watch(report);
        cluster.running.forEach(tell);
      },
      async start(task) {
        tell(task);
        await executor.start(task);
      },
    };
  };
  return async (name: string) => {
    ready.add(idOf(muster, name));
    cluster.report({ type: "taskReady", taskId: idOf(muster, name), isReady: true });
    await muster.clock.advance();
  };
}

async function probed(...cpus: number[]) {
  const muster = await rig(...cpus);
  const makeReady = withProbes(muster);
  await muster.restart();
  return { muster, makeReady };
}

describe("dependsOn", () => {
  const groups = [group("master", after(["worker"])), group("worker", { replicas: 2 })];

  test("holds the gang's room, through a restart of the server and of the gang", async () => {
    const { muster, makeReady } = await probed(3);
    await muster.submit("it", { groups, retries: 1 });
    await muster.submit("other");
    await makeReady("worker-0");
    await muster.restart();
    expect([running(muster), muster.used().cpu, await muster.states("other")]).toEqual([
      ["worker-0#1", "worker-1#1"],
      "3",
      ["Accepted"],
    ]);
    expect(await muster.control.reads.explain(ADA, "it")).toMatchObject({
      state: "Running",
      reason: "AwaitingGroup",
      message: "master waits for worker (1 of 2 ready)",
    });
    await muster.act("cancel", "other");
    await end(muster, "worker-1", { exitCode: 1 });
    await muster.clock.advance(1000);
    await makeReady("worker-0");
    expect(running(muster)).toEqual(["worker-0#2", "worker-1#2"]);
    await makeReady("worker-1");
    expect([running(muster)[0], (await muster.status("it")).reason]).toEqual(["master-0#2", "Started"]);
  });

  test("waits for any or for all, and a task that has succeeded counts", async () => {
    const { muster, makeReady } = await probed(4);
    const waiting = [group("any", after(["a", "b"], "any")), group("all", after(["a", "b"]))];
    await muster.submit("it", { groups: [group("a"), group("b"), ...waiting] });
    await end(muster, "a-0");
    expect(running(muster)).toEqual(["any-0#1", "b-0#1"]);
    await makeReady("b-0");
    expect(running(muster)).toContain("all-0#1");
  });

  test("a wait counts towards the time limit, and not towards pendingTtl", async () => {
    const { muster } = await probed(3);
    await muster.submit("it", { groups, timeLimit: "1h", pendingTtl: "1m" });
    await muster.clock.advance(3_599_000);
    expect(await muster.states("it")).toEqual(["Running"]);
    await muster.clock.advance(1000);
    expect([await muster.status("it"), muster.used().cpu ?? "0"]).toMatchObject([
      { state: "Failed", reason: "TimeLimit" },
      "0",
    ]);
  });

  test("the job fails once what a group waits for cannot come", async () => {
    const { muster } = await probed(3);
    await muster.submit("it", { groups: [groups[0], { ...groups[1], policies: [{ action: "continue" }] }] });
    await end(muster, "worker-0", { exitCode: 5 });
    expect(await muster.status("it")).toMatchObject({ state: "Failed", exitCode: 5 });
  });

  test("a task does not start on a node that was drained while it waited", async () => {
    const { muster, makeReady } = await probed(1, 1, 1);
    await muster.submit("it", { groups: [groups[0], group("worker")] });
    const { items } = await muster.control.reads.tasks(ADA, { job: "it", limit: 5 });
    const { node } = items.find(({ metadata }) => metadata.group === "master").status;
    muster.cluster.report({
      type: "node",
      node: { name: node, capacity: { cpu: 1 }, unschedulable: "it is cordoned" },
    });
    await makeReady("worker-0");
    await makeReady("worker-0");
    expect(running(muster)).toEqual(["master-0#2", "worker-0#2"]);
    expect(muster.running("it").map((task) => task.node)).not.toContain(node);
  });
});

describe("policies", () => {
  test("the first that matches decides, and restartTask gives way once its retries are spent", async () => {
    const muster = await rig(2);
    const policies = [
      { exitCodes: [9], action: "failJob" },
      { action: "restartTask", retries: 1 },
      { action: "restartGang" },
    ];
    await muster.submit("it", { replicas: 2, retries: 5, group: { policies } });
    const seen = [];
    for (const exitCode of [1, 1, 9]) {
      await end(muster, "main-0", { exitCode });
      await muster.clock.advance(1000);
      seen.push(running(muster));
    }
    expect(seen).toEqual([["main-0#2", "main-1#1"], ["main-0#3", "main-1#3"], []]);
    expect(await muster.status("it")).toMatchObject({ state: "Failed", exitCode: 9 });
  });

  test("an eviction's timeout is called off if the task starts again, and outlasts a restart if not", async () => {
    const muster = await rig(2);
    const policies = [{ event: "evicted", action: "failJob", timeout: "1m" }];
    await muster.submit("it", { replicas: 2, group: { policies } });
    await end(muster, "main-0", { reason: "Evicted" });
    await muster.clock.advance(120_000);
    expect(running(muster)).toEqual(["main-0#2", "main-1#1"]);
    muster.cluster.nodes[0].unschedulable = "it is cordoned";
    await muster.restart();
    await end(muster, "main-0", { reason: "Evicted" });
    await muster.restart();
    await muster.clock.advance(59_000);
    expect(await muster.states("it")).toEqual(["Running"]);
    await muster.clock.advance(1000);
    expect(await muster.states("it")).toEqual(["Failed"]);
  });

  test.each([true, false])(
    "a restore leaves a gang running whose rank 0 was restarted alone: %s",
    async (hadStarted) => {
      const muster = await rig(2);
      if (!hadStarted) await muster.submit("before", { cpu: 2 });
      await muster.submit("it", { replicas: 2, group: { policies: [{ action: "restartTask", retries: 1 }] } });
      const restore = await muster.backup();
      await muster.finish("before");
      await end(muster, "main-0", { exitCode: 1 });
      await muster.clock.advance(1000);
      await restore();
      await muster.clock.advance(60_000);
      expect([running(muster), muster.used().cpu]).toEqual([["main-0#2", "main-1#1"], "2"]);
    },
  );

  test("preemption fails no job, whatever they say", async () => {
    const muster = await rig(2);
    await muster.submit("it", {
      gang: "none",
      replicas: 2,
      group: { policies: [{ event: "evicted", action: "failJob" }] },
    });
    await muster.submit("urgent", { priority: 9, preemptOwn: true });
    await muster.finish("urgent");
    expect([await muster.states("urgent", "it"), running(muster).length]).toEqual([["Completed", "Running"], 2]);
  });

  test("a peer that fails while a task is being evicted is not blamed", async () => {
    const muster = await rig(2);
    await muster.submit("it", { replicas: 2 });
    muster.cluster.report({ type: "taskEvicting", taskId: idOf(muster, "main-0"), message: "drained" });
    await end(muster, "main-1", { exitCode: 1 });
    expect(running(muster)).toEqual(["main-0#2", "main-1#2"]);
  });
});

describe("a job's outcome", () => {
  const policies = [{ action: "continue" }];

  test.each([
    [1, "Completed"],
    [2, "Failed"],
  ])("runAll runs every index, and %i failures leave it %s", async (failures, state) => {
    const muster = await rig(1);
    await muster.submit("it", { replicas: 3, minReplicas: 1, runAll: true, maxFailures: 1, group: { policies } });
    expect(muster.running("it")[0].env.PET_NNODES).toBe("3");
    for (const index of [0, 1, 2]) await end(muster, `main-${index}`, { exitCode: Number(index >= 3 - failures) });
    expect(await muster.states("it")).toEqual([state]);
  });

  test("a group may tolerate fewer failures than its job", async () => {
    const muster = await rig(2);
    await muster.submit("it", { maxFailures: 1, groups: [group("a", { policies, maxFailures: 0 }), group("b")] });
    await end(muster, "a-0", { exitCode: 1 });
    await end(muster, "b-0");
    expect(await muster.states("it")).toEqual(["Failed"]);
  });

  test.each([
    [[0, 1, 0], "Completed"],
    [[1, 1, 1, 1], "Failed"],
  ])("minSuccess ends an array early: exit codes %j leave it %s", async (exitCodes, state) => {
    const muster = await rig(2);
    await muster.submit("it", { gang: "none", replicas: 5, minSuccess: 2 });
    for (const [index, exitCode] of exitCodes.entries()) await end(muster, `main-${index}`, { exitCode });
    expect([await muster.states("it"), running(muster)]).toEqual([[state], []]);
  });

  test.each([
    [0, "Completed"],
    [1, "Failed"],
  ])("any group of completeWith may decide: the last one's exit code %i leaves it %s", async (exitCode, state) => {
    const muster = await rig(3);
    const groups = ["a", "b", "server"].map((name) => group(name, { policies }));
    await muster.submit("it", { groups, completeWith: ["a", "b"] });
    await end(muster, "a-0", { exitCode: 1 });
    await end(muster, "b-0", { exitCode });
    expect([await muster.states("it"), running(muster)]).toEqual([[state], []]);
  });
});

test("a variable in a template wins over the one that launchers are given", async () => {
  const muster = await rig(1);
  const containers = [{ name: "main", env: [{ name: "RANK", value: "$(MUSTER_INDEX)" }] }];
  await muster.submit("it", { group: { podTemplate: { spec: { containers } } } });
  expect(muster.running("it")[0].env).not.toHaveProperty("RANK");
});

test.each([
  [{ groups: [group("a", after(["a"]))] }, "makes a cycle"],
  [{ groups: [group("aaa"), group("b", after(["aab"]))] }, 'did you mean "aaa"'],
  [{ gang: "soft", groups: [group("a"), group("b", after(["a"]))] }, 'dependsOn: needs "gang: hard"'],
  [{ groups: [group("a"), group("b", { party: "west", ...after(["a"]) })] }, 'names a "party"'],
  [{ gang: "none", groups: [group("a", { policies: [{ action: "restartGang" }] })] }, "is for gangs"],
  [{ groups: [group("a", { policies: [{ action: "continue", timeout: "1m" }] })] }, "timeout: is for the event"],
  [{ ssh: {}, groups: [group("a")] }, "ssh: cannot be had on local"],
])("what cannot be honoured is refused: %#", (spec, cause) => {
  expect(() => validateManifest({ kind: "Job", metadata: { name: "it" }, spec })).toThrow(cause);
});
