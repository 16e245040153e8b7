import { describe, expect, test } from "vitest";
import { ADA, job, type Rig, rig } from "./rig.ts";

const DAY_MS = 86_400_000;
const FAILS = { exitCode: 1 };
const WITH_VOLUME = { volumes: [{ name: "out", mountPath: "/out", size: "1Gi" }] };

const retry = async (muster: Rig, name: string, options?: object) =>
  (await muster.act("retry", name, options))[0].metadata.id;
const indexes = (muster: Rig) => muster.running("sweep").map(({ index }) => index);
const read = (muster: Rig, id: string) => muster.control.reads.job(ADA, id);

async function taskIds(muster: Rig, query: object) {
  const { items } = await muster.control.reads.tasks(ADA, { limit: 5000, ...query });
  return items.map(({ metadata }) => metadata.id);
}

/** j1, an array of 4 of which tasks 0 and 1 have succeeded. */
async function failedSweep(fields = {}) {
  const muster = await rig(4);
  await muster.submit("sweep", { replicas: 4, gang: "none", ...fields });
  await muster.finish("sweep", { exitCode: 0 }, [0, 1]);
  await muster.finish("sweep", FAILS);
  return muster;
}

describe("a retry", () => {
  test("runs what is left, and lists the tasks that had succeeded in all the jobs before it", async () => {
    const muster = await failedSweep();
    await retry(muster, "j1");
    expect(indexes(muster)).toEqual([2, 3]);
    await muster.finish("sweep", { exitCode: 0 }, [2]);
    await muster.finish("sweep", FAILS);
    await retry(muster, "j2");
    await muster.finish("sweep");
    expect(await muster.status("j3")).toMatchObject({ state: "Completed", tasks: { Completed: 4 } });
    expect(await taskIds(muster, { job: "j3" })).toEqual(["j1-main-0-1", "j1-main-1-1", "j2-main-2-1", "j3-main-3-1"]);
  });

  test("is made once, however often it is asked for, and each job links to the other", async () => {
    const muster = await failedSweep();
    expect(await Promise.all([retry(muster, "j1"), retry(muster, "j1")])).toEqual(["j2", "j2"]);
    await muster.finish("sweep");
    await muster.restart();
    expect([await retry(muster, "j1"), indexes(muster)]).toEqual(["j2", []]);
    expect((await read(muster, "j1")).status.retriedBy).toBe("j2");
    expect(JSON.stringify(await read(muster, "j2"))).toContain('"retryOf":"j1"');
    await muster.act("deleteJob", "j2");
    expect(await retry(muster, "j1")).toBe("j3");
  });

  test("that is asked for by name again with its key does not retry the retry", async () => {
    const muster = await failedSweep();
    await retry(muster, "sweep", { idempotencyKey: "k" });
    await muster.finish("sweep", FAILS);
    expect([await retry(muster, "sweep", { idempotencyKey: "k" }), indexes(muster)]).toEqual(["j2", []]);
  });

  test("keeps the succeeded tasks when the jobs before it are deleted, and takes them with it", async () => {
    const muster = await failedSweep();
    await retry(muster, "j1");
    await muster.finish("sweep", { exitCode: 0 }, [2]);
    await muster.finish("sweep", FAILS);
    await retry(muster, "j2");
    await muster.finish("sweep");
    await muster.act("deleteJob", "j2");
    expect((await read(muster, "j1")).status.retriedBy).toBe("j3");
    await muster.act("deleteJob", "j1");
    const purged = () => muster.cluster.removed.filter((each) => each.startsWith("purge")).sort();
    expect([(await taskIds(muster, { job: "j3" })).length, purged()]).toEqual([4, []]);
    await muster.act("deleteJob", "j3");
    expect([await taskIds(muster, {}), purged()]).toEqual([[], ["purge j1", "purge j2", "purge j3"]]);
  });
});

describe("a failed job's volumes", () => {
  const volumesOf = (muster: Rig) => muster.running("sweep").map((task) => task.volumesOf);

  test("go to its retry, and stay until that has ended, even if the job is deleted", async () => {
    const muster = await failedSweep(WITH_VOLUME);
    await muster.clock.advance(DAY_MS - 1000);
    await retry(muster, "j1");
    await muster.restart();
    await muster.act("deleteJob", "j1");
    await muster.clock.advance(2 * DAY_MS);
    expect([volumesOf(muster), muster.cluster.removed]).toEqual([["j1", "j1"], []]);
    await muster.finish("sweep");
    await muster.clock.advance(2 * DAY_MS);
    expect(muster.cluster.removed).toContain("collect j1");
    expect(await muster.history("j2")).toContain("VolumesRemoved");
  });

  test.each(["ended", "running"])("go back to it when its retry is deleted, %s", async (when) => {
    const muster = await failedSweep(WITH_VOLUME);
    await retry(muster, "j1");
    await expect(retry(muster, "j1", { fromScratch: true })).rejects.toThrow("has been retried as j2");
    if (when === "ended") await muster.finish("sweep", FAILS);
    await muster.act("deleteJob", "j2", true);
    await muster.clock.advance(DAY_MS / 2);
    await retry(muster, "j1");
    expect([volumesOf(muster), muster.cluster.removed]).toEqual([["j1", "j1"], ["purge j2"]]);
    await muster.act("deleteJob", "j3", true);
    await muster.clock.advance(2 * DAY_MS);
    expect(await muster.history("j1")).toContain("VolumesRemoved");
  });

  test("keep its retry on their cluster", async () => {
    const muster = await failedSweep(WITH_VOLUME);
    await muster.submit("filler", { cpu: 4 });
    await muster.addCluster("west", [8]);
    await retry(muster, "j1");
    expect(indexes(muster)).toEqual([]);
    await muster.finish("filler");
    expect(await muster.status("j3")).toMatchObject({ state: "Running", cluster: "east" });
  });

  test("are removed after its ttl, with an event, and then a retry must start from scratch", async () => {
    const muster = await failedSweep({ ...WITH_VOLUME, ttl: "1m" });
    await muster.clock.advance(61_000);
    expect(await muster.history("j1")).toContain("VolumesRemoved");
    await expect(retry(muster, "j1")).rejects.toMatchObject({ code: "VolumesGone", message: /\(out\) were removed/ });
    expect(indexes(muster)).toEqual([]);
    await retry(muster, "j1", { fromScratch: true });
    expect([indexes(muster), volumesOf(muster)[0]]).toEqual([[0, 1, 2, 3], undefined]);
  });

  test("are not missed if it never started", async () => {
    const muster = await rig(1);
    await muster.submitAll([job("filler"), job("sweep", { ...WITH_VOLUME, ttl: "0s" })]);
    await muster.act("cancel", "sweep");
    await muster.finish("filler");
    await retry(muster, "sweep");
    expect(volumesOf(muster)).toEqual([undefined]);
  });
});

test("the failed tasks are those whose last attempt failed", async () => {
  const muster = await rig(16);
  await muster.submit("sweep", { replicas: 12, gang: "none", retries: 1 });
  await muster.finish("sweep", FAILS, [1, 11]);
  await muster.clock.advance(60_000);
  await muster.finish("sweep", FAILS, [11]);
  await muster.finish("sweep");
  for (const scope of [{ job: "j1" }, {}]) {
    expect(await taskIds(muster, { ...scope, state: "failed" })).toEqual(["j1-main-11-2"]);
    expect(await taskIds(muster, { ...scope, state: "failed", allAttempts: true })).toHaveLength(3);
  }
});
