import { describe, expect, test } from "vitest";
import { ADA, job, rig } from "./rig.ts";

const HOUR_MS = 3_600_000;

test("a victim has its grace period, is told who displaced it, and is requeued with no retry spent", async () => {
  const muster = await rig(2);
  muster.cluster.lingers = true;
  await muster.submit("low", { replicas: 2 });
  await muster.submit("high", { priority: 1, preemptOwn: true });
  const message = "preempted by high (j2), which has a higher priority";
  expect(await muster.status("low")).toMatchObject({ state: "Resuming", reason: "Preempted", message });
  expect(await muster.status("high")).toMatchObject({ state: "Accepted", reason: "Preempting" });

  await muster.finish("low");
  expect(await muster.status("low")).toMatchObject({ state: "Accepted", message: expect.stringContaining(message) });
  await muster.finish("high");
  expect(await muster.tasks("low")).toEqual([
    "main-0#1 Killed Preempted",
    "main-1#1 Killed Preempted",
    "main-0#2 Bound",
    "main-1#2 Bound",
  ]);
});

test("a restart while victims stop evicts no more, and the room still goes to the preemptor", async () => {
  const muster = await rig(3);
  muster.cluster.lingers = true;
  await muster.queue("owner", { min: { cpu: 1 } });
  await muster.submit("borrower", { gang: "none", replicas: 9 });
  await muster.submit("mine", { queue: "owner" });
  await muster.restart();
  expect(muster.cluster.stopping.size).toBe(1);
  for (const id of muster.cluster.stopping) muster.cluster.end(id);
  await muster.clock.advance();
  expect([muster.running("mine").length, muster.running("borrower").length]).toEqual([1, 2]);
});

test("an elastic gang shrinks and stays Running, and grows back", async () => {
  const muster = await rig(4);
  await muster.submit("train", { replicas: 4, minReplicas: 2 });
  await muster.submit("high", { cpu: 2, priority: 1, preemptOwn: true });
  expect(muster.running("train").map(({ index }) => index)).toEqual([0, 1]);
  await muster.finish("high");
  expect(await muster.status("train")).toMatchObject({ state: "Running", attempt: 1, tasks: { Bound: 4 } });
});

test("a queue inherits minRuntime, which a restart does not start anew", async () => {
  const muster = await rig(1);
  await muster.queue("lab.vision");
  await muster.queue("lab", { minRuntime: "1h" });
  await muster.submitAll([job("low", { queue: "lab.vision" })]);
  await muster.submit("high", { queue: "lab.vision", priority: 1, preemptOwn: true });
  await muster.clock.advance(HOUR_MS - 1000);
  await muster.restart();
  expect(await muster.states("high")).toEqual(["Accepted"]);
  await muster.clock.advance(1000);
  expect(await muster.states("high")).toEqual(["Running"]);
});

test("fair share remembers across a crash", async () => {
  const muster = await rig(1);
  for (const name of ["busy", "idle"]) await muster.queue(name);
  await muster.submit("earlier", { queue: "busy" });
  await muster.clock.advance(HOUR_MS);
  await muster.finish("earlier");
  await muster.restart();
  await muster.submitAll([job("older", { queue: "busy" }), job("newer", { queue: "idle" })]);
  expect(await muster.states("older", "newer")).toEqual(["Accepted", "Running"]);
});

test("a job is told what is ahead, when it should start and what would help, and then starts then", async () => {
  const muster = await rig(4);
  await muster.submit("running", { cpu: 3, timeLimit: "1h" });
  await muster.submit("large", { cpu: 4, timeLimit: "2h" });
  const { status } = await muster.submit("small", { timeLimit: "5h" });
  const estimatedStartAt = new Date(muster.clock.now() + 3 * HOUR_MS).toISOString();
  expect(status).toMatchObject({ reason: "Reserved", estimatedStartAt });
  expect(await muster.control.reads.explain(ADA, "small")).toMatchObject({
    message: "needs 1 cpu; the room on east is kept for large, which starts in 1h",
    ahead: { count: 1, jobs: [{ name: "large" }] },
    estimate: "in 3h, if the work ahead of it runs to its time limits",
    advice: "With a time limit of 54m it would start now.",
  });
  await muster.clock.advance(3 * HOUR_MS);
  expect(await muster.status("small")).toMatchObject({ startedAt: estimatedStartAt });
});

test("it is told when that cannot be known", async () => {
  const muster = await rig(1);
  await muster.submitAll([job("running"), job("waiting"), job("later", { after: ["waiting"] })]);
  const explain = (name: string) => muster.control.reads.explain(ADA, name);
  expect(await explain("waiting")).toMatchObject({
    estimatedStartAt: undefined,
    estimate: expect.stringContaining("no time limit"),
  });
  expect((await explain("later")).estimate).toBe("not known until the jobs that it waits for have ended");
});

describe("a job's priority", () => {
  const explain = async (muster, name: string) => (await muster.control.reads.explain(ADA, name)).advice;

  test("that explain suggests is above those that wait too, and is said to need an admin", async () => {
    const muster = await rig(1);
    await muster.submit("long");
    await muster.submit("high", { priority: 3 });
    await muster.submitAll([job("other")], { ...ADA, user: "eve" });
    const advice = "With priority 4 it would displace running jobs of its queue.";
    const ask = async () => (await muster.control.reads.explain(ADA, "j3")).advice;
    expect(await ask()).toBe(`${advice} That priority needs an admin.`);
    await muster.queue("default", { maxPriority: 4 });
    expect(await ask()).toBe(advice);
  });

  test("stops no running job of its own user until it asks to, as explain suggests", async () => {
    const muster = await rig(1);
    await muster.submit("long");
    await muster.submit("urgent");
    expect(await explain(muster, "urgent")).toContain(
      "With priority 1 and preemptOwn (--preempt-own) it would displace",
    );
    await muster.apply(job("urgent", { priority: 10 }));
    await muster.clock.advance(HOUR_MS);
    expect(await muster.states("long", "urgent")).toEqual(["Running", "Accepted"]);
    expect(await explain(muster, "urgent")).toContain("With preemptOwn (--preempt-own) it would start sooner");
    await muster.apply(job("urgent", { priority: 10, preemptOwn: true }));
    expect(await muster.states("long", "urgent")).toEqual(["Accepted", "Running"]);
  });

  test("displaces another user's job, though its own user's is newer", async () => {
    const muster = await rig(2);
    const [other] = await muster.submitAll([job("other")], { ...ADA, user: "bo" });
    await muster.submit("mine");
    await muster.submit("urgent", { priority: 1 });
    expect(await muster.states("mine", "urgent", other.metadata.id)).toEqual(["Running", "Running", "Accepted"]);
  });

  test("that spares its user's work does not hold back another user's job of the same shape", async () => {
    const muster = await rig(1);
    await muster.submit("long");
    await muster.submit("urgent", { priority: 1 });
    await muster.submitAll([job("theirs", { priority: 1 })], { ...ADA, user: "bo" });
    expect(await muster.tasks("long")).toContain("main-0#1 Killed Preempted");
  });
});
