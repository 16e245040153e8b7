import { describe, expect, test } from "vitest";
import { topQuery } from "../../src/model/schemas/top.ts";
import { usageQuery } from "../../src/model/schemas/usage.ts";
import { sizingsOf } from "../../src/model/sizing.ts";
import { ADA, rig } from "./rig.ts";

const [MINUTE, MIB, GIB] = [60_000, 2 ** 20, 2 ** 30];

/** A site with one node of two GPUs. `loads` has the utilization of each job's GPUs, by job or by "JOB INDEX". */
async function measuredSite() {
  const site = await rig(8);
  const loads = new Map<string, (number | undefined)[]>();
  site.cluster.nodes[0] = { name: "east-0", capacity: { cpu: 8, memory: "64Gi" }, gpus: [{ id: "0" }, { id: "1" }] };
  site.cluster.meter = ({ jobName, index, gpus }) => {
    const load = loads.get(`${jobName} ${index}`) ?? loads.get(jobName);
    return (
      load && { cpu: 0.5, memory: GIB, gpus: gpus.map((id, at) => ({ id, utilization: load[at], memory: 2 * GIB })) }
    );
  };
  await site.restart();
  const submit = (name: string, gpu: number, fields = {}) =>
    site.submit(name, { group: { resources: { cpu: 4, gpu, memory: "16Gi" } }, ...fields });
  const tasksOf = async (job: string) => (await site.control.reads.tasks(ADA, { job, limit: 10 })).items;
  return { site, loads, submit, tasksOf };
}

describe("a task's usage", () => {
  test("is added up from its readings, outlasts a crash, and is reported by queue and user", async () => {
    const { site, loads, submit, tasksOf } = await measuredSite();
    loads.set("train", [80, 0]);
    await submit("train", 2);
    await site.clock.advance(30 * MINUTE);
    expect((await tasksOf("train"))[0].status.usage).toEqual({
      cpuSeconds: 900,
      meanCpu: 0.5,
      peakCpu: 0.5,
      peakMemory: GIB,
      gpus: [
        { id: "0", utilization: 80, idleSeconds: 0, peakMemory: 2 * GIB },
        { id: "1", utilization: 0, idleSeconds: 1800, peakMemory: 2 * GIB },
      ],
    });
    await site.restart();
    await site.clock.advance(30 * MINUTE);
    const live = await site.control.insights.usage(ADA, usageQuery.parse({}));
    await site.finish("train");
    const { items, total } = await site.control.insights.usage(ADA, usageQuery.parse({}));
    expect(total).toEqual(live.total);
    expect(items).toMatchObject([{ queue: "default", user: "ada", gpuHours: 2 }]);
    // The crash loses up to five minutes of readings, which are then unknown.
    expect(total.measuredGpuHours).toBeGreaterThan(1.8);
    expect(total.idleGpuHours).toBeCloseTo(total.measuredGpuHours / 2);
    const half = await site.control.insights.usage(ADA, usageQuery.parse({ since: "30m" }));
    expect(half.total.idleGpuHours).toBeCloseTo(total.idleGpuHours / 2);
  });

  test("that was not measured is absent, and not 0", async () => {
    const { site, loads, submit, tasksOf } = await measuredSite();
    loads.set("mig", [undefined]);
    for (const name of ["mig", "unseen"]) await submit(name, 1);
    await site.clock.advance(10 * MINUTE);
    const { items } = await site.settled(site.control.insights.top(ADA, topQuery.parse({})));
    expect(items).toMatchObject([
      { name: "mig", cpu: 0.5, gpuMemory: 2 * GIB, gpuUtilization: undefined, gpusIdleSince: undefined },
      { name: "unseen", cpu: undefined, memory: undefined, gpuUtilization: undefined },
    ]);
    for (const name of ["mig", "unseen"]) await site.finish(name);
    expect((await tasksOf("mig"))[0].status.usage.gpus).toEqual([{ id: "0", peakMemory: 2 * GIB }]);
    expect((await tasksOf("unseen"))[0].status.usage).toBeUndefined();
    const { total } = await site.control.insights.usage(ADA, usageQuery.parse({}));
    expect(total).toMatchObject({ measuredGpuHours: 0, idleGpuHours: undefined });
  });

  test("has no mean for a shared GPU, whose utilization is known only while it is idle", async () => {
    const { site, loads, submit, tasksOf } = await measuredSite();
    await submit("sharer", 1);
    for (const load of [0, undefined]) {
      loads.set("sharer", [load]);
      await site.clock.advance(10 * MINUTE);
    }
    expect((await tasksOf("sharer"))[0].status.usage.gpus).toMatchObject([
      { utilization: undefined, idleSeconds: 600 },
    ]);
  });

  test("takes the totals that come with its end", async () => {
    const { site, submit, tasksOf } = await measuredSite();
    await submit("brief", 1);
    await site.clock.advance(4000);
    await site.finish("brief", { exitCode: 0, usage: { cpuSeconds: 2, peakMemory: 200 * MIB } });
    expect((await tasksOf("brief"))[0].status.usage).toMatchObject({
      cpuSeconds: 2,
      meanCpu: 0.5,
      peakMemory: 200 * MIB,
    });
  });
});

describe("the advice on a size", () => {
  const gpus = (...loads) => loads.map((utilization) => ({ utilization, peakMemory: GIB, memoryTotal: 80 * GIB }));

  test.each([
    [{ cpu: "8" }, { meanCpu: 1, peakCpu: 2.1 }, "3 would do"],
    [{ cpu: "8" }, { meanCpu: 1, peakCpu: 7 }, undefined],
    [{ cpu: "1" }, { meanCpu: 3.7 }, "ask for 4, since it takes what others were promised"],
    [{ memory: "2Gi" }, { peakMemory: 200 * MIB }, "256Mi would do"],
    [{ memory: "2Gi" }, { peakMemory: 1.4 * GIB }, undefined],
    [{ memory: "2Gi" }, { peakMemory: 1.9 * GIB }, "it came close to its limit; ask for 2560Mi"],
    [{ memory: "2Gi" }, {}, undefined],
    [{}, { peakMemory: 7 * GIB }, "ask for 9Gi, so that it is kept free"],
    [{ gpu: "4" }, { gpus: gpus(90, 0, 1, 0) }, "only 1 GPU worked; 1 would do"],
    [{ gpu: "2" }, { gpus: gpus(90, undefined) }, undefined],
    [{ gpu: "2" }, { gpus: gpus(0, 0) }, "its GPUs were idle; check that the program uses them"],
    [{ gpu: "1" }, { gpus: gpus(12) }, "a share of a GPU, or a smaller one, would do"],
  ])("for %j, having used %j, is %j", (resources, usage, advice) => {
    const task = {
      metadata: { group: "main" },
      status: { state: "Completed", startedAt: "2030-01-01T00:00:00Z", usage },
    };
    const given = sizingsOf([{ name: "main", resources }], [task], 0).flatMap((each) => each.advice ?? []);
    expect(given).toEqual(advice ? [advice] : []);
  });

  test("does not rest on a task that failed early, unless that ran out of memory", () => {
    const status = { state: "Failed", startedAt: "2030-01-01T00:00:00Z", finishedAt: "2030-01-01T00:00:09Z" };
    const adviceAfter = (reason: string) => {
      const task = {
        metadata: { group: "main" },
        status: { ...status, reason, usage: { meanCpu: 0, peakMemory: MIB } },
      };
      return sizingsOf([{ name: "main", resources: { cpu: "8", memory: "4Gi" } }], [task], 0).map(
        ({ advice }) => advice,
      );
    };
    expect(adviceAfter("Error")).toEqual([undefined, undefined]);
    expect(adviceAfter("OOMKilled")).toEqual([undefined, "it ran out; try 8Gi"]);
  });
});

describe("idle GPUs", () => {
  const idleGpus = { warnAfter: "10m", reclaimAfter: "30m" };

  test("stay with their job by default, and after a new rule for the time from warning to reclaiming", async () => {
    const { site, loads, submit } = await measuredSite();
    loads.set("idle", [0, 2]);
    for (const name of ["idle", "next"]) await submit(name, 2);
    await site.clock.advance(120 * MINUTE);
    expect(await site.status("idle")).toMatchObject({ state: "Running", reason: "Started" });
    await site.queue("default", { idleGpus });
    await site.clock.advance(19 * MINUTE);
    expect(await site.status("idle")).toMatchObject({ state: "Running", reason: "GpusIdle" });
    await site.clock.advance(2 * MINUTE);
    expect(await site.states("idle", "next")).toEqual(["Accepted", "Running"]);
  });

  test("bring one warning, and are taken back only once another job waits", async () => {
    const { site, loads, submit } = await measuredSite();
    await site.queue("default", { idleGpus });
    loads.set("idle", [0, 0]);
    await submit("idle", 2);
    await site.clock.advance(60 * MINUTE);
    expect((await site.history("idle")).filter((event) => event === "GpusIdle")).toHaveLength(1);
    expect(await site.states("idle")).toEqual(["Running"]);
    await submit("next", 1);
    expect(await site.status("idle")).toMatchObject({
      state: "Accepted",
      message: expect.stringMatching(/by next.*idle/),
    });
    await site.finish("next");
    expect(await site.status("idle")).toMatchObject({ state: "Running", attempt: 2 });
  });

  test.each([
    ["one rank works", [50]],
    ["one rank's utilization is not known", [undefined]],
    ["one rank is not measured", undefined],
    ["no rank is measured", undefined, true],
  ])("of a gang are left alone once %s", async (_, load, isForAll?) => {
    const { site, loads, submit } = await measuredSite();
    await site.queue("default", { idleGpus });
    for (const index of [0, 1]) loads.set(`gang ${index}`, [0]);
    await submit("gang", 1, { replicas: 2 });
    await site.clock.advance(40 * MINUTE);
    for (const index of isForAll ? [0, 1] : [1]) loads.set(`gang ${index}`, load);
    await site.clock.advance(MINUTE);
    await submit("next", 1);
    await site.clock.advance(40 * MINUTE);
    expect(await site.status("gang")).toMatchObject({ state: "Running", attempt: 1, reason: "Started" });
  });

  test("of an array are taken from the idle task alone", async () => {
    const { site, loads, submit } = await measuredSite();
    await site.queue("default", { idleGpus });
    loads.set("array", [90]).set("array 1", [0]);
    await submit("array", 1, { gang: "none", replicas: 2 });
    await submit("next", 1);
    await site.clock.advance(31 * MINUTE);
    expect(site.cluster.running.map(({ jobName, index }) => `${jobName} ${index}`)).toEqual(["array 0", "next 0"]);
  });
});
