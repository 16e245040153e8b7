import { expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, job, type Rig, rig } from "./rig.ts";
import { SimulatedLines } from "./simulated-lines.ts";

const SIZE = 60;

/** An array on a node of two cpus, whose first six tasks have succeeded at once. */
async function fastArray(fields = {}) {
  const muster = await rig(2);
  const { cluster } = muster;
  cluster.lines = new SimulatedLines();
  await muster.restart();
  const manifest = validateManifest(job("array", { gang: "none", replicas: SIZE, ...fields }), "Job");
  const caller = { workingDir: "/work", env: { SHELL: "/bin/sh" } };
  await muster.settled(muster.control.commands.submit(ADA, { items: [{ manifest, path: [] }], caller }));
  for (let round = 0; round < 3; round++) await muster.finish("array");
  /** Tasks succeed and standbys take over, and the server hears nothing of it yet. */
  const rush = (count: number) => {
    cluster.heldNews ??= [];
    for (let at = 0; at < count; at++) cluster.end(muster.running("array")[0].id);
  };
  const indexes = () => muster.running("array").map(({ index }) => index);
  const started = () => [...cluster.runs.values()].flatMap(({ task }) => (task?.jobName === "array" ? task.index : []));
  const drain = async () => {
    cluster.heldNews = undefined;
    while (indexes().length > 0) await muster.finish("array");
  };
  return { muster, cluster, rush, indexes, started, drain };
}

const upTo = (count: number) => [...Array(count).keys()];
const change = (muster: Rig, fields: object) => muster.settled(muster.control.commands.changeJob(ADA, "array", fields));

test("an array of short tasks goes on with no commit, in order, and only what runs is charged", async () => {
  const { muster, cluster, rush, indexes, started, drain } = await fastArray();
  expect([(await muster.status("array")).tasks, muster.used()]).toEqual([
    { Completed: 6, Bound: 2, Scheduling: SIZE - 8 },
    { cpu: "2" },
  ]);
  rush(10);
  expect(indexes()).toEqual([16, 17]);
  for (const news of cluster.heldNews.splice(0)) cluster.report(news);
  await muster.clock.advance();
  expect([(await muster.status("array")).tasks.Completed, muster.used()]).toEqual([16, { cpu: "2" }]);
  await drain();
  expect([await muster.states("array"), started(), muster.used()]).toEqual([["Completed"], upTo(SIZE), {}]);
});

test("a standby is launched as a task that was placed is", async () => {
  const { muster, cluster } = await fastArray({ timeLimit: "1h", group: { env: { OWN: "1" } } });
  const [placed] = muster.running("array");
  expect(placed.caller).toEqual({ workingDir: "/work", env: { SHELL: "/bin/sh" } });
  expect(cluster.lines.tasks[0]).toEqual({
    ...placed,
    id: placed.id.replace("main-6", "main-8"),
    index: 8,
    env: { ...placed.env, MUSTER_INDEX: "8" },
  });
});

test("few stand by of tasks whose variables are long", async () => {
  const env = Object.fromEntries(upTo(10).map((at) => [`LONG_${at}`, "x".repeat(100_000)]));
  expect((await fastArray({ group: { env } })).cluster.lines.tasks).toHaveLength(4);
});

test.each([
  ["it has a minSuccess", { minSuccess: 50 }],
  ["it has two groups", { groups: ["a", "b"].map((name) => ({ name, replicas: 30, command: ["work"] })) }],
])("no task stands by if %s", async (_, fields) => {
  expect((await fastArray(fields)).cluster.lines.tasks).toEqual([]);
});

test.each<[string, (muster: Rig) => Promise<unknown>]>([
  ["another job waits", (muster) => muster.submit("other", { cpu: 2 })],
  ["it is held", (muster) => muster.settled(muster.control.commands.hold(ADA, "array"))],
  ["its parallelism is lowered", (muster) => change(muster, { parallelism: 1 })],
  ["its queue's max is lowered", (muster) => muster.queue("default", { max: { cpu: 1 } })],
  ["its node changes", (muster) => muster.settled(Promise.resolve(muster.cluster.report(SMALLER_NODE)))],
  ["a task fails", (muster) => muster.finish("array", { exitCode: 1 }, [6])],
  ["its tasks are slow", (muster) => muster.clock.advance(1000)],
])("the standbys are recalled when %s", async (_, happen) => {
  const { muster, cluster } = await fastArray();
  expect(cluster.lines.tasks).not.toEqual([]);
  await happen(muster);
  expect(cluster.lines.tasks).toEqual([]);
});

const SMALLER_NODE = { type: "node", node: { name: "east-0", capacity: { cpu: 1 } } } as const;

test("a free cpu is used again though the line overtakes the standby that is placed on it", async () => {
  const { muster, cluster, rush, indexes } = await fastArray();
  const { lines } = cluster;
  const last = lines.tasks.at(-1).index;
  cluster.lines = undefined;
  cluster.end(muster.running("array")[0].id);
  cluster.lines = lines;
  rush(3);
  await muster.clock.advance();
  expect([indexes().length, indexes()[0], muster.used()]).toEqual([2, 10, { cpu: "2" }]);
  expect(indexes()[1]).toBeGreaterThanOrEqual(last);
});

test("a job of a higher priority preempts the tasks that have taken over", async () => {
  const { muster, rush, started, drain } = await fastArray();
  rush(4);
  await muster.submit("urgent", { cpu: 2, priority: 1, preemptOwn: true });
  expect([muster.running("urgent").length, muster.running("array")]).toEqual([1, []]);
  await muster.finish("urgent");
  await drain();
  expect([await muster.states("array"), new Set(started()).size]).toEqual([["Completed"], SIZE]);
});

test.each([false, true])("a cancel stops the standbys that run, and starts no other: force %s", async (force) => {
  const { muster, rush, indexes, started } = await fastArray();
  rush(5);
  await muster.act("cancel", "array", force);
  // The two tasks that the server took to be running are cancelled, as any are that end just before a cancel.
  expect((await muster.status("array")).tasks).toEqual({ Completed: 9, Killed: SIZE - 9 });
  expect([await muster.states("array"), indexes(), started(), muster.used()]).toEqual([["Killed"], [], upTo(13), {}]);
});

test("a standby that is cancelled by its index never runs", async () => {
  const { muster, started, drain } = await fastArray();
  await muster.settled(muster.control.commands.cancelTasks(ADA, "array", "9-10"));
  await drain();
  expect(started()).toEqual(upTo(SIZE).toSpliced(9, 2));
});

test("a suspension stops the standbys that have started, and keeps those that have succeeded", async () => {
  const { muster, rush, indexes, drain } = await fastArray();
  rush(4);
  await muster.act("suspend", "array");
  expect([indexes(), (await muster.tasks("array")).filter((task) => /main-(8|9|10)#1/.test(task)).sort()]).toEqual([
    [],
    ["main-10#1 Killed Suspended", "main-8#1 Completed", "main-9#1 Completed"],
  ]);
  await muster.act("resume", "array");
  await drain();
  expect(await muster.states("array")).toEqual(["Completed"]);
});

test("a standby that started before its job was changed is charged as it was launched", async () => {
  const { muster, rush } = await fastArray({ parallelism: 2 });
  rush(2);
  await change(muster, { resources: { cpu: "0.5" }, parallelism: 4 });
  expect([muster.running("array").length, muster.used()]).toEqual([2, { cpu: "2" }]);
  await muster.finish("array");
  expect([muster.running("array").length, muster.used()]).toEqual([4, { cpu: "2" }]);
});

test("a server that died learns which standbys ran, and runs the others", async () => {
  const { muster, rush, started, drain } = await fastArray();
  rush(5);
  await muster.restart();
  expect([(await muster.status("array")).tasks.Completed, muster.used()]).toEqual([11, { cpu: "2" }]);
  await drain();
  expect([await muster.states("array"), started()]).toEqual([["Completed"], upTo(SIZE)]);
});

test("a standby that a power cut leaves in doubt is lost, and its retry goes before those that were recalled", async () => {
  const { muster, cluster, indexes } = await fastArray({ retries: 1 });
  cluster.end(cluster.lines.tasks[3].id, { reason: "Lost" });
  await muster.clock.advance(2000);
  await muster.finish("array");
  expect([await muster.tasks("array"), indexes()]).toEqual([
    expect.arrayContaining(["main-11#1 Failed Lost"]),
    [11, 8],
  ]);
});
