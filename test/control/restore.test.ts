import { describe, expect, test } from "vitest";
import { ADA, job, type Rig, rig } from "./rig.ts";
import { cameras, swarm, swarmRig } from "./swarms/workers.ts";

const HOUR_MS = 3_600_000;
const FAILS = { exitCode: 1 };
const HELD = { state: "Suspended", reason: "Restored" };

const ids = (muster: Rig, name: string) => muster.running(name).map(({ id }) => id);
const held = (muster: Rig) => muster.control.confirmations.list(ADA).map(({ kind, name }) => `${kind} ${name}`);
const confirm = (muster: Rig, kind: string, more = {}) =>
  muster.settled(muster.control.confirmations.confirm(ADA, { kind, ...more }));
const VOLUMES = [{ name: "out", mountPath: "/out", size: "1Gi" }];

describe("after a restore", () => {
  test("jobs that have ended since the backup neither run nor set off a handler, until a person says so", async () => {
    const muster = await rig(4);
    const after = (condition: string) => ({ after: [{ job: "train", condition }] });
    await muster.submitAll([
      job("train", { retries: 1 }),
      job("publish", after("succeeded")),
      job("alarm", after("failed")),
      job("cancelled", { cpu: 4 }),
    ]);
    const restore = await muster.backup();
    await muster.act("cancel", "cancelled");
    await muster.finish("train");
    await muster.finish("publish");
    await muster.clock.advance(HOUR_MS);
    await restore();
    await muster.restart();
    await muster.clock.advance(HOUR_MS);
    for (const name of ["train", "publish", "alarm", "cancelled"])
      expect(await muster.status(name)).toMatchObject(HELD);
    expect([muster.cluster.running, muster.used(), held(muster).length]).toEqual([[], {}, 4]);

    await muster.act("resume", "train");
    await muster.finish("train");
    expect([await muster.states("train", "publish"), muster.cluster.running]).toEqual([["Completed", "Suspended"], []]);
    await muster.act("cancel", "cancelled");
    await confirm(muster, "Job");
    expect([await muster.states("publish", "alarm"), held(muster)]).toEqual([["Running", "Skipped"], []]);
  });

  test.each([
    [
      "recorded as completed",
      (muster) => confirm(muster, "Job", { names: ["j1"], completed: true }),
      "Completed",
      "Running",
    ],
    ["cancelled", (muster) => muster.act("cancel", "train"), "Killed", "Skipped"],
  ])("a held job that is %s sets off no failure handler", async (_, settle, ...expected) => {
    const muster = await rig(4);
    const alarm = job("alarm", { after: [{ job: "train", condition: "failed" }] });
    await muster.submitAll([job("train", { replicas: 9, gang: "none" }), job("publish", { after: ["train"] }), alarm]);
    const restore = await muster.backup();
    while (muster.running("train").length > 0) await muster.finish("train");
    await muster.finish("publish");
    await muster.clock.advance(HOUR_MS);
    await restore();
    await settle(muster);
    await confirm(muster, "Job");
    expect(await muster.states("train", "publish", "alarm")).toEqual([...expected, "Skipped"]);
    expect([ids(muster, "train"), muster.used().cpu ?? "0"]).toEqual([[], `${muster.cluster.running.length}`]);
  });

  test.each([
    [{}, 143],
    [{}, 0],
    [{ gang: "none" }, 143],
    [{ minReplicas: 1 }, 0],
  ])("a job with %j that was being cancelled is held when its tasks exit with %i", async (fields, exitCode) => {
    const muster = await rig(2);
    await muster.submit("train", { replicas: 2, retries: 2, ...fields });
    const restore = await muster.backup();
    muster.cluster.lingers = true;
    await muster.act("cancel", "train");
    await restore();
    expect(muster.used()).toEqual({ cpu: "2" });
    await muster.finish("train", { exitCode });
    await muster.clock.advance(HOUR_MS);
    expect([await muster.status("train"), ids(muster, "train")]).toMatchObject([HELD, []]);
  });

  test("an elastic gang keeps its tasks, and regains no others until it is resumed", async () => {
    const muster = await rig(4);
    await muster.submit("train", { replicas: 4, minReplicas: 2 });
    const restore = await muster.backup();
    await muster.finish("train", { exitCode: 0 }, [2, 3]);
    await muster.clock.advance(HOUR_MS);
    await restore();
    await muster.clock.advance(HOUR_MS);
    const kept = ["j1-main-0-1", "j1-main-1-1"];
    expect([ids(muster, "train"), held(muster)]).toEqual([kept, ["Job j1"]]);
    await muster.act("resume", "train");
    expect(ids(muster, "train")).toMatchObject([...kept, expect.anything(), expect.anything()]);

    await muster.finish("train", { exitCode: 0 }, [2, 3]);
    await muster.clock.advance(HOUR_MS);
    await restore();
    await muster.finish("train");
    expect(await muster.states("train")).toEqual(["Completed"]);
  });

  test("a job that runs past the time limit in the backup is left running until a person decides", async () => {
    const muster = await rig(1);
    await muster.submit("train", { timeLimit: "1m" });
    const restore = await muster.backup();
    await muster.apply(job("train", { timeLimit: "10h" }));
    await muster.clock.advance(HOUR_MS);
    await restore();
    expect(await muster.status("train")).toMatchObject({ state: "Running", reason: "Restored" });
    await muster.apply(job("train", { timeLimit: "10h" }));
    expect([ids(muster, "train"), held(muster)]).toEqual([["j1-main-0-1"], []]);
  });

  test.each(["ended", "running"])(
    "a retry of a job that the backup has as %s is its only one, and keeps its volumes",
    async (when) => {
      const muster = await rig(2);
      await muster.submit("train", { volumes: VOLUMES });
      if (when === "ended") await muster.finish("train", FAILS);
      const restore = await muster.backup();
      await muster.finish("train", FAILS);
      await muster.act("retry", "train");
      await restore();
      expect(await muster.act("retry", "j1")).toMatchObject([{ metadata: { name: "unknown-j2" } }]);
      await muster.clock.advance(48 * HOUR_MS);
      await muster.act("deleteJob", "j1");
      expect([ids(muster, "train"), muster.cluster.removed, held(muster)]).toEqual([["j2-main-0-1"], [], []]);
      await muster.finish("train", FAILS);
      await expect(muster.act("retry", "j2")).rejects.toThrow("is not in the backup");
      await muster.act("deleteJob", "j2");
      expect(muster.cluster.removed).toContain("purge j1");
    },
  );

  test("a gang that still runs is adopted, also if it has started or restarted since the backup", async () => {
    const muster = await rig(6);
    const gang = { replicas: 2, retries: 1 };
    await muster.submitAll([job("same", gang), job("again", gang), job("filler", gang), job("later", gang)]);
    const restore = await muster.backup();
    await muster.finish("again", FAILS, [0]);
    await muster.finish("filler");
    await muster.clock.advance(HOUR_MS);
    const before = muster.cluster.running.map(({ id }) => id);
    expect(before).toHaveLength(6);
    await restore();
    await muster.clock.advance(HOUR_MS);
    expect(muster.cluster.running.map(({ id }) => id)).toEqual(before);
    expect(await muster.states("same", "again", "later", "filler")).toEqual([
      "Running",
      "Running",
      "Running",
      "Suspended",
    ]);
    expect([muster.used(), held(muster)]).toEqual([{ cpu: "6" }, ["Job j3"]]);
    for (const name of ["same", "again", "later"]) await muster.finish(name);
    expect(await muster.states("same", "again", "later")).toEqual(["Completed", "Completed", "Completed"]);
  });

  test("an adopted gang that fails is tried again as usual", async () => {
    const muster = await rig(2);
    await muster.submit("train", { replicas: 2, retries: 1 });
    await (await muster.backup())();
    await muster.finish("train", FAILS, [1]);
    await muster.clock.advance(HOUR_MS);
    expect(ids(muster, "train")).toEqual(["j1-main-0-2", "j1-main-1-2"]);
  });

  test("the end of a task that no server has heard of counts", async () => {
    const muster = await rig(2);
    await muster.submit("train");
    const restore = await muster.backup();
    muster.cluster.runs.get("j1-main-0-1").end = { exitCode: 0, atMs: muster.clock.now() };
    await restore();
    expect([await muster.states("train"), held(muster)]).toEqual([["Completed"], []]);
  });

  test("an array's running tasks are adopted, and its others wait for a person", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { replicas: 6, gang: "none" });
    await muster.finish("sweep", { exitCode: 0 }, [0]);
    const restore = await muster.backup();
    for (const index of [1, 3]) await muster.finish("sweep", { exitCode: 0 }, [index]);
    await muster.clock.advance(HOUR_MS);
    await restore();
    expect(ids(muster, "sweep")).toEqual(["j1-main-2-1", "j1-main-4-1"]);
    expect(await muster.status("sweep")).toMatchObject({ state: "Running", reason: "Restored" });
    await muster.finish("sweep");
    expect([await muster.status("sweep"), ids(muster, "sweep")]).toMatchObject([HELD, []]);

    await muster.act("resume", "sweep");
    const ran = [];
    while (muster.running("sweep").length > 0) {
      ran.push(...muster.running("sweep").map(({ index }) => index));
      await muster.finish("sweep");
    }
    expect(ran.sort()).toEqual([1, 3, 5]);
    expect(await muster.status("sweep")).toMatchObject({ state: "Completed", tasks: { Completed: 6 } });
  });

  test("a job that was submitted since the backup keeps its room until it ends", async () => {
    const muster = await rig(2);
    const restore = await muster.backup();
    await muster.submit("new", { replicas: 2 });
    await restore();
    await muster.submit("next");
    expect([await muster.states("j1", "next"), ids(muster, "new").length]).toEqual([["Running", "Accepted"], 2]);
    await muster.finish("new");
    expect(await muster.states("j1", "next")).toEqual(["Completed", "Running"]);
  });

  test("no job is released while a cluster where it may be running cannot be read", async () => {
    const muster = await rig(1);
    await muster.submitAll([job("filler"), job("train")]);
    const restore = await muster.backup();
    await muster.finish("filler");
    muster.cluster.setReachable(false);
    await restore();
    await expect(muster.act("resume", "train")).rejects.toThrow("it may be running on east");
    muster.cluster.setReachable(true);
    await muster.clock.advance(HOUR_MS);
    expect([await muster.states("train"), ids(muster, "train")]).toEqual([["Running"], ["j2-main-0-1"]]);
  });

  test("of the same backup, a job that was resumed after the first is adopted or gets new ids", async () => {
    const muster = await rig(1);
    await muster.submit("train");
    const restore = await muster.backup();
    await muster.finish("train");
    for (let round = 0; round < 2; round++) {
      await muster.clock.advance(HOUR_MS);
      await restore();
      await muster.act("resume", "train");
      const running = ids(muster, "train");
      await restore();
      expect([await muster.states("train"), ids(muster, "train")]).toEqual([["Running"], [running[0]]]);
      await muster.finish("train");
    }
    expect(muster.cluster.runs.size).toBe(3);
  });
});

describe("a restored swarm", () => {
  test("whose members run as the backup has them goes on untouched", async () => {
    const muster = await swarmRig(4);
    await muster.apply(swarm({ replicas: 2, items: cameras(4) }));
    const before = ids(muster, "swarm/cameras");
    expect(before).not.toEqual([]);
    await (await muster.backup())();
    await muster.clock.advance(HOUR_MS);
    expect([ids(muster, "swarm/cameras"), held(muster), (await muster.swarm()).state]).toEqual([before, [], "Ready"]);
  });

  test.each(["restart", "live"])("with %s handover gives no item two owners or an older version", async (handover) => {
    const muster = await swarmRig(8);
    await muster.apply(swarm({ replicas: 2, items: cameras(12), handover }));
    await muster.live(5);
    const restore = await muster.backup();
    for (const replicas of [4, 1, 3]) {
      await muster.scale(replicas);
      await muster.live(5);
    }
    const before = ids(muster, "swarm/cameras");
    expect(before).not.toEqual([]);
    await restore();
    await muster.live(120);
    expect([ids(muster, "swarm/cameras"), held(muster)]).toEqual([before, ["Swarm cameras"]]);
    await confirm(muster, "Swarm");
    await muster.live(60);
    expect([muster.loads, muster.workers.breaches, (await muster.swarm()).state]).toEqual([[6, 6], [], "Ready"]);
  });

  test.each([false, true])(
    "that has been deleted since does not come back (members still stopping: %s)",
    async (lingers) => {
      const muster = await swarmRig(4);
      muster.workers.lingers = lingers;
      await muster.apply(swarm({ replicas: 2, items: cameras(4) }));
      const restore = await muster.backup();
      await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", true));
      await muster.clock.advance(HOUR_MS);
      await restore();
      await muster.finish("swarm/cameras", { exitCode: 143 });
      await muster.clock.advance(HOUR_MS);
      expect([muster.loads, held(muster)]).toEqual([[], ["Swarm cameras"]]);
    },
  );
});
