// Work that is too long for one stretch of the event loop: it pauses, and is still whole.

import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { checkStorage, snapshotMemory } from "./faults/storage-check.ts";
import { ADA, job, Rig, rig } from "./rig.ts";

const itemsOf = (count, make) =>
  Array.from({ length: count }, (_, at) => ({ manifest: validateManifest(make(at), "Job"), path: ["items", at] }));
const count = async ({ database }, table, state) => {
  const rows = database.selectFrom(table).select((is) => is.fn.countAll().as("count"));
  return (await (state ? rows.where("state", "=", state) : rows).executeTakeFirst()).count;
};

async function pausingRig(...cpus) {
  const muster = new Rig();
  muster.sliceMs = 0;
  await muster.restart();
  onTestFinished(() => muster.database.destroy());
  await muster.addCluster("east", cpus);
  return muster;
}

/** Has `observe` called after each commit. */
function afterEachCommit(muster, observe) {
  muster.aroundCommit = (write) => write().then(observe);
}

test("stores a long submission in one commit, with all that changes between its steps", async () => {
  const muster = await pausingRig(40);
  await muster.submit("running", { replicas: 40, gang: "none" });
  const stored = new Set();
  afterEachCommit(muster, async () => void stored.add(await count(muster, "jobs")));

  let isAnswered = false;
  const items = itemsOf(300, (at) => job(`new-${at}`, { cpu: 40 }));
  const submitted = muster.control.commands.submit(ADA, { items }).finally(() => (isAnswered = true));
  let pauses = 0;
  for (; !isAnswered; pauses++) {
    const [task] = muster.running("running");
    if (task && pauses % 40 === 0) muster.cluster.end(task.id);
    await setImmediate();
  }
  await submitted;
  await muster.clock.advance(2000);

  expect(pauses).toBeGreaterThan(900);
  expect([...stored].filter((jobs) => jobs !== 1)).toEqual([301]);
  await checkStorage(muster.database, snapshotMemory(muster.control));
});

test("keeps none of a submission that the server dies in", async () => {
  const muster = await pausingRig(1);
  void muster.control.commands.submit(ADA, { items: itemsOf(50, (at) => job(`new-${at}`)) });
  while (snapshotMemory(muster.control).size < 20) await setImmediate();
  await muster.restart();
  expect(await count(muster, "jobs")).toBe(0);
});

test("deletes no queue between the steps of a submission to it", async () => {
  const muster = await pausingRig(1);
  await muster.queue("team");
  const items = itemsOf(50, (at) => job(`new-${at}`, { queue: "team" }));
  const submitted = muster.control.commands.submit(ADA, { items });
  for (let step = 0; step < 60; step++) await setImmediate();
  await expect(muster.control.commands.deleteQueue(ADA, "team", false)).rejects.toThrow(/queue team has .*jobs/);
  await muster.settled(submitted);
});

test("takes in thousands of jobs over several turns, and answers when it knows of each whether it can run", async () => {
  const muster = await rig(1);
  const stillNew = [];
  afterEachCommit(muster, async () => void stillNew.push(await count(muster, "jobs", "New")));
  const made = await muster.submitAll(Array.from({ length: 1100 }, (_, at) => job("many", { cpu: at < 1099 ? 1 : 2 })));
  expect(stillNew[0]).toBe(100);
  expect(made.slice(-2).map(({ status }) => status.state)).toEqual(["Accepted", "Rejected"]);
});

test.each([
  ["cancel", "Killed"],
  ["suspend", "Suspended"],
])("goes on with the %s of a large array after a crash that came between two turns", async (action, state) => {
  const muster = await rig(1100);
  await muster.submit("array", { replicas: 1100, gang: "none" });
  const never = new Promise(() => {});
  let commits = 0;
  muster.aroundCommit = (write) => (commits++ === 0 ? write() : never);
  muster.cluster.lingers = true;
  await muster.act(action, "array");
  expect(await count(muster, "tasks", "Bound")).toBeGreaterThan(0);

  muster.aroundCommit = (write) => write();
  await muster.restart();
  expect(muster.cluster.stopping.size).toBe(1100);
  await muster.finish("array", { exitCode: 143 });
  expect(await muster.states("array")).toEqual([state]);
});

test("stops all tasks of a large array that is resumed while they are still being stopped", async () => {
  const muster = await rig(1100);
  await muster.submit("array", { replicas: 1100, gang: "none" });
  await muster.control.commands.suspend(ADA, "array");
  await muster.act("resume", "array");
  expect(muster.running("array").filter(({ attempt }) => attempt === 2)).toHaveLength(1100);
});

test("deletes the long history of a job over several commits", async () => {
  const muster = await rig(1100);
  await muster.submit("array", { replicas: 1100, gang: "none" });
  await muster.act("cancel", "array");
  const left = [];
  afterEachCommit(muster, async () => void left.push([await count(muster, "jobs"), await count(muster, "tasks")]));
  await muster.act("deleteJob", "array");
  expect(left.slice(0, 2)).toEqual([
    [1, 100],
    [0, 0],
  ]);
  const { items } = await muster.control.reads.events(ADA, { limit: 5000 });
  expect(items.filter(({ job }) => job).map(({ event }) => event)).toEqual(["Deleted"]);
});
