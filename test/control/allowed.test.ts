// What the server says that a person can do, set against what its commands then do.
import { expect, test } from "vitest";
import { MusterError } from "../../src/model/errors.ts";
import { jobChange } from "../../src/model/schemas/job-change.ts";
import { validate } from "../../src/model/schemas/validate.ts";
import { ADA, job, type Rig, rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const EVE = { ...BOB, user: "eve" };

const SHAPES = {
  gang: { replicas: 2 },
  elastic: { replicas: 2, minReplicas: 1 },
  array: { replicas: 3, gang: "none", parallelism: 2 },
  sweep: { matrix: { seed: "1..3" }, parallelism: 2 },
};

const act = (muster: Rig, command: string) => muster.settled(muster.control.commands[command](BOB, "j1", false));

const SITUATIONS: Record<string, { spec?: object; after?: (muster: Rig) => Promise<unknown> }> = {
  waiting: { spec: { queue: "full" } },
  held: { spec: { held: true } },
  running: {},
  suspended: { after: (muster) => act(muster, "suspend") },
  "being cancelled": {
    after(muster) {
      muster.cluster.lingers = true;
      return act(muster, "cancel");
    },
  },
  cancelled: { after: (muster) => act(muster, "cancel") },
  retried: { after: (muster) => act(muster, "cancel").then(() => act(muster, "retry")) },
  "cancelled, in a queue that has closed": {
    after: (muster) => act(muster, "cancel").then(() => muster.queue("default", { state: "closed" })),
  },
  completed: { after: (muster) => muster.finish("work").then(() => muster.finish("work")) },
};

const update = (change: object) => (commands, actor) => commands.changeJob(actor, "j1", validate(jobChange, change));

const TRIALS = {
  ...Object.fromEntries(
    ["hold", "release", "suspend", "resume", "retry", "cancel"].map((name) => [
      name,
      (commands, actor) => commands[name](actor, "j1", false),
    ]),
  ),
  delete: (commands, actor) => commands.deleteJob(actor, "j1", false),
  scale: (commands, actor) => commands.scaleJob(actor, "j1", { replicas: 1 }),
  kill: (commands, actor) => commands.kill(actor, "j1", { task: "main-0" }),
  cancelTasks: (commands, actor) => commands.cancelTasks(actor, "j1", "2"),
  "update priority": update({ priority: -1 }),
  "update timeLimit": update({ timeLimit: "3h" }),
  "update queue": update({ queue: "other" }),
  "update parallelism": update({ parallelism: 1 }),
  "update resources": update({ resources: { cpu: 2 } }),
};

async function situation(name: string, shape: string) {
  const muster = await rig(4);
  await muster.apply(
    ...["full", "other"].map((name) => ({ kind: "Queue", metadata: { name }, spec: { maxRunningJobs: 0 } })),
  );
  await muster.submitAll([job("work", { ...SHAPES[shape], ...SITUATIONS[name].spec })], BOB);
  await SITUATIONS[name].after?.(muster);
  return muster;
}

async function offered({ control }: Rig, actor) {
  const { actions, changeable } = await control.commands.allowedOnJob(actor, "j1");
  const updates = actions.includes("update") ? changeable.map((field) => `update ${field}`) : [];
  return Object.keys(TRIALS).filter((name) => [...actions, ...updates].includes(name));
}

const CASES = Object.keys(SITUATIONS).flatMap((name) => Object.keys(SHAPES).map((shape) => [shape, name]));

test.each(CASES)("%s, %s: its owner is offered just what changes it", async (shape, name) => {
  let muster = await situation(name, shape);
  const said = await offered(muster, BOB);
  expect(await offered(muster, EVE)).toEqual([]);
  const done: string[] = [];
  for (const [trial, run] of Object.entries(TRIALS)) {
    const lastEvent = async () => (await muster.control.reads.events(ADA, { limit: 1 })).items[0].id;
    const before = await lastEvent();
    await muster.settled(run(muster.control.commands, BOB)).catch((error) => expect(error).toBeInstanceOf(MusterError));
    if ((await lastEvent()) === before) continue;
    done.push(trial);
    muster = await situation(name, shape);
  }
  expect(said).toEqual(done);
});

test("force is offered only while something cannot be reached", async () => {
  const muster = await situation("running", "gang");
  const isOffered = async () => (await muster.control.commands.allowedOnJob(BOB, "j1")).actions.includes("forceCancel");
  expect(await isOffered()).toBe(false);
  muster.cluster.setReachable(false);
  await muster.clock.advance();
  expect(await isOffered()).toBe(true);
});

test("a kill that names its attempt spares the next one when it is repeated", async () => {
  const muster = await rig(4);
  await muster.submit("work", { retries: 3 });
  const kill = () => muster.settled(muster.control.commands.kill(ADA, "work", { task: "main-0", attempt: 1 }));
  await kill();
  await muster.clock.advance(5000);
  await expect(kill()).rejects.toThrow('job work is not running attempt 1 of "main-0"');
  expect(await muster.tasks("work")).toEqual([expect.stringMatching(/^main-0#1 (Failed|Killed)/), "main-0#2 Bound"]);
});

test("a plain retry is offered only if it would not end as the job did, and one with a change whenever it is taken", async () => {
  const muster = await rig(4);
  const retries = async (name: string) =>
    (await muster.control.commands.allowedOnJob(ADA, name)).actions.filter((each) => each.startsWith("retry"));
  await muster.submitAll([job("huge", { cpu: 9 }), job("first"), job("second", { after: ["first"] })]);
  await muster.finish("first", { exitCode: 1 });
  expect([await retries("huge"), await retries("second")]).toEqual([["retryWithChange"], ["retryWithChange"]]);
  await muster.addCluster("west", [16]);
  expect(await retries("huge")).toEqual(["retry", "retryWithChange"]);
  await muster.queue("default", { state: "closed" });
  expect(await retries("first")).toEqual(["retryWithChange"]);
});
