import { describe, expect, test } from "vitest";
import { sleep } from "../../src/runtime/clock.ts";
import { ADA, rig } from "./rig.ts";

const MINUTE = 60_000;
const REQUEUE = { timeLimit: "10m", onTimeLimit: "requeue" };
const WARNED = { ...REQUEUE, signal: "USR1@2m" };

async function setLimit(site, timeLimit: string) {
  const { spec } = await site.control.reads.job(ADA, "long");
  await site.apply({ kind: "Job", metadata: { name: "long" }, spec: { ...spec, timeLimit } });
}

describe("requeue", () => {
  test("a gang queues again with its volumes, spends no retry, and fails once its requeues are spent", async () => {
    const site = await rig(2);
    const volumes = [{ name: "state", size: "1Gi", mountPath: "/state" }];
    await site.submit("long", { ...REQUEUE, maxRequeues: 2, replicas: 2, volumes });
    await site.clock.advance(20 * MINUTE);
    expect(await site.status("long")).toMatchObject({ state: "Running", attempt: 3, requeues: 2 });
    expect(site.cluster.removed).toEqual([]);
    await site.clock.advance(10 * MINUTE);
    expect(await site.status("long")).toMatchObject({
      state: "Failed",
      reason: "TimeLimit",
      message: "it ran past its time limit of 10m, and its 2 requeues are spent",
    });
  });

  test("it goes behind the jobs that waited meanwhile, after a restart too", async () => {
    const site = await rig(1);
    await site.submit("long", REQUEUE);
    await site.submit("first");
    await site.submit("second");
    await site.clock.advance(10 * MINUTE);
    await site.submit("later");
    await site.restart();
    for (const name of ["first", "second", "long"]) {
      expect(site.cluster.running.map(({ jobName }) => jobName)).toEqual([name]);
      await site.finish(name);
    }
  });

  test("each task of an array has requeues of its own, ahead of any policy", async () => {
    const site = await rig(2);
    await site.submit("all", { ...REQUEUE, maxRequeues: 1, gang: "none", replicas: 2, policies: [{ action: "fail" }] });
    await site.clock.advance(10 * MINUTE);
    await site.finish("all", undefined, [0]);
    await site.clock.advance(10 * MINUTE);
    expect((await site.tasks("all")).sort()).toEqual([
      "main-0#1 Failed TimeLimit",
      "main-0#2 Completed",
      "main-1#1 Failed TimeLimit",
      "main-1#2 Failed TimeLimit",
    ]);
    expect(await site.states("all")).toEqual(["Failed"]);
  });

  test("MUSTER_DEADLINE is each attempt's own, in seconds, and absent with no limit", async () => {
    const site = await rig(2);
    const deadline = (name) => site.running(name)[0].env.MUSTER_DEADLINE;
    await site.submit("long", REQUEUE);
    await site.submit("free");
    expect([deadline("long"), deadline("free")]).toEqual([`${site.clock.now() / 1000 + 600}`, undefined]);
    await site.clock.advance(10 * MINUTE);
    expect(deadline("long")).toBe(`${site.clock.now() / 1000 + 600}`);
  });
});

describe("the warning", () => {
  test("reaches every task once, its lead before the limit, across a restart", async () => {
    const site = await rig(2);
    await site.submit("long", { ...WARNED, replicas: 2 });
    await site.clock.advance(8 * MINUTE - 1);
    expect(site.cluster.signals).toEqual([]);
    await site.clock.advance(2000);
    await site.restart();
    await site.clock.advance(2 * MINUTE - 2000);
    expect(site.cluster.signals).toEqual(["j1-main-0-1 USR1", "j1-main-1-1 USR1"]);
    expect(await site.status("long")).toMatchObject({ attempt: 1 });
    await site.clock.advance(1);
    expect(await site.status("long")).toMatchObject({ attempt: 2 });
  });

  test.each([0, 1])("a rank that exits %i on it is out of time, and the others may finish saving", async (exitCode) => {
    const site = await rig(2);
    await site.submit("long", { ...WARNED, replicas: 2 });
    await site.clock.advance(8 * MINUTE);
    await site.finish("long", { exitCode }, [1]);
    await site.clock.advance(MINUTE);
    expect(await site.tasks("long")).toEqual(["main-0#1 Bound", "main-1#1 Failed TimeLimit"]);
    await site.finish("long", { exitCode }, [0]);
    expect(await site.status("long")).toMatchObject({ state: "Running", attempt: 2, requeues: 1 });
    await site.finish("long");
    expect(await site.states("long")).toEqual(["Completed"]);
  });

  test("ranks that stay after another has left are stopped at the limit", async () => {
    const site = await rig(2);
    await site.submit("long", { ...WARNED, replicas: 2 });
    await site.clock.advance(8 * MINUTE);
    await site.finish("long", undefined, [1]);
    await site.clock.advance(2 * MINUTE);
    expect(await site.status("long")).toMatchObject({ state: "Running", attempt: 2 });
  });

  test("without requeue, an exit after it means what it says", async () => {
    const site = await rig(1);
    await site.submit("long", { timeLimit: "10m", signal: "USR1@2m" });
    await site.clock.advance(9 * MINUTE);
    await site.finish("long");
    expect(await site.status("long")).toMatchObject({ state: "Completed", reason: "EndedAfterWarning" });
  });

  test("yields to a policy that fails the job for the code with which it exits", async () => {
    const site = await rig(1);
    await site.submit("long", { ...WARNED, policies: [{ exitCodes: [2], action: "fail" }, { action: "fail" }] });
    for (const exitCode of [1, 2]) {
      await site.clock.advance(8 * MINUTE);
      await site.finish("long", { exitCode });
    }
    expect(await site.status("long")).toMatchObject({ state: "Failed", exitCode: 2, requeues: 1 });
  });

  test("is sent again until a program handles it, and until then an exit means what it says", async () => {
    const site = await rig(2);
    site.cluster.handlesSignals = false;
    await site.submit("deaf", WARNED);
    await site.submit("slow", WARNED);
    await site.clock.advance(8.5 * MINUTE);
    await site.finish("deaf");
    site.cluster.handlesSignals = true;
    await site.clock.advance(MINUTE);
    expect(await site.states("deaf")).toEqual(["Completed"]);
    expect(site.cluster.signals).toEqual(["j2-main-0-1 USR1"]);
    const { items } = await site.control.reads.events(ADA, { job: "slow", kind: "Task", limit: 2 });
    expect(items.map(({ event }) => event)).toEqual(["Warned", "NotWarned"]);
  });

  test.each([
    ["nothing handles it", false, "Completed"],
    ["a program has got it", true, "Running"],
    ["the call fails", undefined, "Running"],
  ])("an exit while it is being sent waits for the answer, that %s", async (_, handles, state) => {
    const site = await rig(1);
    await site.submit("long", WARNED);
    site.cluster.handlesSignals = handles;
    site.cluster.onSignal = async () => {
      site.cluster.end(site.running("long")[0].id, { exitCode: 0 });
      await sleep(site.clock, 50);
      if (handles === undefined) throw new Error("the container has gone");
    };
    await site.clock.advance(8 * MINUTE + 100);
    expect(await site.status("long")).toMatchObject({ state, attempt: state === "Running" ? 2 : 1 });
  });

  test("an exit after it is due and before it is sent means what it says", async () => {
    const site = await rig(1);
    await site.submit("long", WARNED);
    const [{ id }] = site.running("long");
    await site.clock.advance(8 * MINUTE - 1);
    site.aroundCommit = (write) => {
      site.aroundCommit = (next) => next();
      site.cluster.end(id, { exitCode: 0 });
      return write();
    };
    await site.clock.advance(100);
    expect([site.cluster.signals, await site.states("long")]).toEqual([[], ["Completed"]]);
  });

  test("keeps its whole lead after an outage", async () => {
    const site = await rig(1);
    await site.submit("long", WARNED);
    site.cluster.setReachable(false);
    await site.clock.advance(15 * MINUTE);
    site.cluster.setReachable(true);
    await site.restart();
    expect(site.cluster.signals).toHaveLength(1);
    await site.clock.advance(2 * MINUTE - 1);
    expect(await site.status("long")).toMatchObject({ attempt: 1 });
    await site.clock.advance(1);
    expect(await site.status("long")).toMatchObject({ attempt: 2 });
  });

  test("comes again before a limit that was raised", async () => {
    const site = await rig(1);
    await site.submit("long", WARNED);
    await site.clock.advance(9 * MINUTE);
    await setLimit(site, "20m");
    await site.clock.advance(10 * MINUTE);
    expect(site.cluster.signals).toEqual(["j1-main-0-1 USR1", "j1-main-0-1 USR1"]);
  });

  test("lets no change of the limit put off the end", async () => {
    const site = await rig(1);
    await site.submit("long", { timeLimit: "1h", signal: "USR1@50m" });
    await site.clock.advance(40 * MINUTE);
    await setLimit(site, "59m");
    await site.clock.advance(20 * MINUTE);
    expect(await site.states("long")).toEqual(["Failed"]);
    await site.submit("long", { timeLimit: "30d", signal: "USR1@29d" });
    await expect(setLimit(site, "1m")).rejects.toThrow("would come before the start");
  });

  test("still counts for a program that exits after the limit, while the server is away", async () => {
    const site = await rig(1);
    await site.submit("long", WARNED);
    await site.clock.advance(9 * MINUTE);
    site.cluster.setReachable(false);
    await site.clock.advance(2 * MINUTE);
    await site.finish("long");
    site.cluster.setReachable(true);
    await site.restart();
    expect(await site.status("long")).toMatchObject({ state: "Running", attempt: 2 });
  });

  test.each([
    [{ signal: "KILL@1m" }, /"KILL" is not a signal to warn with/],
    [{ signal: "10@60" }, /"10" is not a signal to warn with/],
    [{ signal: "USR1@soon" }, /"soon" is not a duration/],
    [{ signal: "USR1@0" }, /must come before the time limit/],
    [{ signal: "sigusr1", timeLimit: "1m" }, /a warning 1m before a time limit of 1m would come before the start/],
    [{ maxRequeues: 3 }, /needs "onTimeLimit: requeue"/],
    [{ ...REQUEUE, interactive: true }, /is not for an interactive job/],
    [{ ...REQUEUE, group: { party: "other" } }, /is not for a job that names a "party"/],
  ])("%j is refused", async (fields, message) => {
    await expect((await rig(1)).submit("long", fields)).rejects.toThrow(message);
  });
});
