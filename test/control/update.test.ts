import { describe, expect, test } from "vitest";
import { changedSpec } from "../../src/control/planning/changed-spec.ts";
import { jobChange } from "../../src/model/schemas/job-change.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, job, type Rig, rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const MINUTE_MS = 60_000;
const ARRAY = { gang: "none" };

const update = (muster: Rig, name: string, change: object, actor = ADA) =>
  muster.settled(muster.control.commands.changeJob(actor, name, jobChange.parse(change)));
const retry = async (muster: Rig, name: string, change: object) =>
  (await muster.act("retry", name, { change: jobChange.parse(change) }))[0].metadata.id;
const steer = (muster: Rig, action: "hold" | "release", name: string) =>
  muster.settled(muster.control.commands[action](ADA, name));
const cpus = (muster: Rig, name: string) =>
  muster.running(name).map(({ resources }) => Number(resources.get("cpu")) / 1000);

describe("new resources", () => {
  test("go to the tasks that wait, and those that run are charged as before, after a restart too", async () => {
    const muster = await rig(8);
    await muster.submit("sweep", { ...ARRAY, replicas: 5, parallelism: 2 });
    await update(muster, "sweep", { resources: { cpu: 3 }, parallelism: 3 });
    await muster.restart();
    expect([cpus(muster, "sweep"), muster.used()]).toEqual([[1, 1, 3], { cpu: "5" }]);
    await update(muster, "sweep", { resources: { cpu: 2 } });
    await muster.restart();
    await muster.finish("sweep", { exitCode: 0 }, [0]);
    expect([cpus(muster, "sweep"), muster.used()]).toEqual([[1, 3, 2], { cpu: "6" }]);
  });

  test("are refused if they can never fit, and for a gang until it is suspended", async () => {
    const muster = await rig(4);
    await muster.submit("gang", { replicas: 2 });
    await expect(update(muster, "gang", { resources: { cpu: 2 } })).rejects.toThrow("muster suspend j1");
    await muster.act("suspend", "gang");
    await expect(update(muster, "gang", { resources: { cpu: 3 } })).rejects.toThrow("can never start");
    await expect(update(muster, "gang", { parallelism: 1 })).rejects.toThrow("is for arrays");
    await update(muster, "gang", { resources: { cpu: 2 } });
    await muster.act("resume", "gang");
    expect(cpus(muster, "gang")).toEqual([2, 2]);
  });

  test("are for the group that is named", async () => {
    const muster = await rig(4);
    const groups = ["a", "b"].map((name) => ({ name, command: ["work"], resources: { cpu: 2 } }));
    await muster.submitAll([job("filler"), job("pair", { groups })]);
    await expect(update(muster, "pair", { resources: { cpu: 1 } })).rejects.toThrow("has the groups a and b");
    await update(muster, "pair", { resources: { cpu: 1 }, group: "b" });
    expect(cpus(muster, "pair")).toEqual([2, 1]);
  });
});

test.each([
  [{ resources: { "gpu/h100": 1 } }, { resources: { gpu: 2 } }, { "gpu/h100": "2" }, undefined],
  [{ resources: { "gpu/h100": 1 } }, { resources: { gpu: 2 }, gpuModels: ["a100"] }, { gpu: "2" }, ["a100"]],
  [{ resources: { gpu: 1 }, gpuModels: ["a100"] }, { resources: { gpu: 2 } }, { gpu: "2" }, ["a100"]],
  [{ resources: { gpu: 1 }, gpuModels: ["a100"] }, { resources: { gpu: 0 } }, { gpu: "0" }, undefined],
])("GPUs of %j, changed by %j, are asked for in one way", (group, change, gpus, models) => {
  const { spec } = validateManifest(job("train", { group }), "Job");
  const [{ resources, gpuModels }] = changedSpec(spec, jobChange.parse(change)).groups;
  expect([resources, gpuModels]).toEqual([{ cpu: "1", ...gpus }, models]);
});

describe("a new time limit", () => {
  test("that is shorter is only for the tasks to come, after a restart too", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { ...ARRAY, replicas: 2, parallelism: 1, timeLimit: "10m" });
    await update(muster, "sweep", { timeLimit: "1m", parallelism: 2 });
    await muster.restart();
    await muster.clock.advance(2 * MINUTE_MS);
    expect(await muster.tasks("sweep")).toEqual(["main-0#1 Bound", "main-1#1 Failed TimeLimit"]);
    await muster.clock.advance(9 * MINUTE_MS);
    expect(await muster.states("sweep")).toEqual(["Failed"]);
  });

  test("that is longer lets a gang run on, and a gang that had none keeps none", async () => {
    const muster = await rig(2);
    await muster.submitAll([job("short", { timeLimit: "1m" }), job("endless")]);
    for (const name of ["short", "endless"]) await update(muster, name, { timeLimit: "5m" });
    await muster.clock.advance(4 * MINUTE_MS);
    expect(await muster.states("short", "endless")).toEqual(["Running", "Running"]);
    await muster.clock.advance(2 * MINUTE_MS);
    expect(await muster.states("short", "endless")).toEqual(["Failed", "Running"]);
  });
});

describe("a new queue", () => {
  test("takes a waiting job, lists and charges it, and lets the old one drain", async () => {
    const muster = await rig(2);
    await muster.queue("small", { max: { cpu: 1 } });
    await muster.submitAll(["first", "second"].map((name) => job(name, { queue: "small" })));
    await expect(update(muster, "first", { queue: "default" })).rejects.toThrow("has tasks that run in queue small");
    await steer(muster, "hold", "second");
    await muster.control.commands.deleteQueue(ADA, "small", true);
    await muster.finish("first");
    await update(muster, "second", { queue: "default" });
    expect(() => muster.used("small")).toThrow("no queue");
    await steer(muster, "release", "second");
    await muster.restart();
    const { items } = await muster.control.reads.jobs(ADA, { queue: "default", limit: 10 });
    expect([items.map(({ metadata }) => metadata.name), muster.used()]).toEqual([["second"], { cpu: "1" }]);
  });

  test("must allow the job's powers", async () => {
    const muster = await rig(1);
    await muster.queue("trusted", { allow: ["hostNamespaces"] });
    const group = { image: "img", podTemplate: { spec: { hostPID: true } } };
    await muster.submitAll([job("filler"), job("mine", { queue: "trusted", group })], BOB);
    await expect(update(muster, "mine", { queue: "default" }, BOB)).rejects.toThrow(
      '"hostNamespaces" in the allow list',
    );
  });

  test("is chosen, and if need be made, by the placement rules", async () => {
    const muster = await rig(1);
    await muster.queue("default", { allQueues: { placement: [{ queue: "$named", create: true }] } });
    await muster.submitAll(
      ["filler", "mine"].map((name) => job(name, { queue: "old" })),
      BOB,
    );
    await update(muster, "mine", { queue: "new" }, BOB);
    await muster.finish("filler");
    expect(muster.used("new")).toEqual({ cpu: "1" });
  });

  test.each([
    [{ access: { submit: ["eve"] } }, {}, "may not submit"],
    [{ state: "closed" }, {}, "is closed"],
    [{ maxTimeLimit: "1m" }, {}, "more than queue other allows"],
    [{ max: { cpu: 1 } }, {}, "can never start"],
    [{}, { priority: 1 }, "needs an admin"],
  ])("refuses what a submission to it would: %j", async (spec, more, message) => {
    const muster = await rig(2);
    await muster.queue("other", spec);
    await muster.submitAll([job("filler"), job("mine", { cpu: 2, timeLimit: "1h" })], BOB);
    await expect(update(muster, "mine", { queue: "other", ...more }, BOB)).rejects.toThrow(message);
    expect((await muster.control.reads.job(BOB, "mine")).spec.queue).toBe("default");
  });
});

test("a priority reorders the queue, within what the queue allows", async () => {
  const muster = await rig(1);
  await muster.submitAll(
    ["a", "b", "c"].map((name) => job(name)),
    BOB,
  );
  await expect(update(muster, "c", { priority: 1 }, BOB)).rejects.toThrow("needs an admin");
  await update(muster, "b", { priority: -1 }, BOB);
  await muster.finish("a");
  expect(await muster.states("j2", "j3")).toEqual(["Accepted", "Running"]);
});

describe("new dependencies", () => {
  test("take a job out of its queue until they are met, in place of the old ones", async () => {
    const muster = await rig(2);
    await muster.submitAll([job("a"), job("b"), job("c")]);
    await update(muster, "c", { after: ["a"] });
    await update(muster, "c", { after: ["b"] });
    expect(await muster.database.selectFrom("job_dependencies").selectAll().execute()).toEqual([
      { job: "j3", awaited: "j2" },
    ]);
    await muster.finish("a", { exitCode: 1 });
    await muster.restart();
    expect(await muster.status("c")).toMatchObject({ state: "New", message: "waits for b to succeed" });
    await muster.finish("b");
    expect(await muster.states("c")).toEqual(["Running"]);
  });

  test("may be none, may have ended, and may not form a cycle or come after the start", async () => {
    const muster = await rig(2);
    await muster.submitAll([job("a"), job("b", { after: ["a"] }), job("c", { after: ["b"] })]);
    await expect(update(muster, "b", { after: ["c"] })).rejects.toThrow("b after c after b");
    await expect(update(muster, "b", { after: ["b"] })).rejects.toMatchObject({ code: "DependencyCycle" });
    await expect(update(muster, "b", { after: ["z"] })).rejects.toMatchObject({ code: "UnknownDependency" });
    await update(muster, "b", { after: [] });
    await expect(update(muster, "b", { after: ["a"] })).rejects.toThrow("has started");
    await muster.finish("a");
    await update(muster, "c", { after: [{ job: "a", condition: "failed" }] });
    expect(await muster.states("b", "c")).toEqual(["Running", "Skipped"]);
  });
});

describe("a held job", () => {
  test("starts nothing more, says why, and goes on when it is released after a restart", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { ...ARRAY, replicas: 4 });
    await steer(muster, "hold", "sweep");
    await muster.finish("sweep", { exitCode: 0 }, [0]);
    await muster.restart();
    expect(muster.running("sweep").map(({ index }) => index)).toEqual([1]);
    expect(await muster.status("sweep")).toMatchObject({ state: "Running", reason: "Held", held: true });
    expect(await muster.control.reads.explain(ADA, "sweep")).toMatchObject({
      reason: "Held",
      estimate: "not until it is released",
    });
    await steer(muster, "release", "sweep");
    expect(muster.running("sweep").map(({ index }) => index)).toEqual([1, 2]);
  });

  test("lets others pass, and does not run into its gang's timeout", async () => {
    const muster = await rig(1);
    await muster.submitAll([job("a"), job("b", { gangTimeout: "1m" }), job("c")]);
    await steer(muster, "hold", "b");
    await muster.finish("a");
    await muster.clock.advance(5 * MINUTE_MS);
    await steer(muster, "release", "b");
    expect(await muster.states("b", "c")).toEqual(["Accepted", "Running"]);
  });
});

describe("a retry with changes", () => {
  async function failed() {
    const muster = await rig(4);
    await muster.submit("sweep", { ...ARRAY, replicas: 2 });
    await muster.finish("sweep", { exitCode: 1 }, [1]);
    await muster.finish("sweep");
    return muster;
  }

  test("runs what failed with them, and makes nothing if they are refused", async () => {
    const muster = await failed();
    await muster.queue("big");
    await expect(update(muster, "sweep", { priority: 1 })).rejects.toThrow("muster retry j1 takes the same changes");
    await expect(retry(muster, "j1", { resources: { cpu: 5 } })).rejects.toThrow("can never start");
    await retry(muster, "j1", { resources: { cpu: 3 }, queue: "big" });
    expect([cpus(muster, "sweep"), muster.used("big")]).toEqual([[3], { cpu: "3" }]);
  });

  test("is found again by the same changes, and others are sent on to the newest retry", async () => {
    const muster = await failed();
    const second = await retry(muster, "j1", { resources: { cpu: 2 } });
    expect(await retry(muster, "j1", { resources: { cpu: 2 } })).toBe(second);
    await expect(retry(muster, "j1", { resources: { cpu: 3 } })).rejects.toThrow(`muster update ${second}`);
    await muster.finish("sweep", { exitCode: 1 });
    const third = await retry(muster, second, {});
    expect(cpus(muster, "sweep")).toEqual([2]);
    await muster.finish("sweep", { exitCode: 1 });
    await expect(retry(muster, "j1", { resources: { cpu: 3 } })).rejects.toThrow(`muster retry ${third}`);
  });

  test("lets a skipped job run without the job that it waited for", async () => {
    const muster = await failed();
    await muster.submit("report", { after: ["sweep"] });
    await muster.act("deleteJob", "j1");
    await retry(muster, "report", { after: [] });
    expect(await muster.states("report")).toEqual(["Running"]);
  });
});
