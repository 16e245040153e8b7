import { expect, test } from "vitest";
import { stepFor } from "../../src/control/jobs/index.ts";
import type { Reading, TaskLaunch } from "../../src/executors/contract.ts";
import { ADA, rig } from "./rig.ts";

const [MINUTE, HOUR, GIB] = [60_000, 3_600_000, 2 ** 30];
const VIC = { user: "vic", isAdmin: false, onOwnMachine: false };

/** A site whose tasks are read by the meter, which a test can replace. */
async function meteredSite(read: (task: TaskLaunch) => Reading | undefined = () => ({ cpu: 0.5, memory: GIB })) {
  const site = await rig(64);
  const meter = { read };
  site.cluster.nodes[0] = { name: "east-0", capacity: { cpu: 64, memory: "1Ti" }, gpus: [{ id: "0" }, { id: "1" }] };
  site.cluster.meter = (task) => meter.read(task);
  await site.restart();
  const measured = (job: string, group?: string, actor = ADA) =>
    site.control.insights.measurements(actor, job, { group });
  const rows = () => site.database.selectFrom("measurements").selectAll().execute();
  return { site, meter, measured, rows };
}

/** A letter for each run of steps: "m" where CPU was measured, and "-" where not. */
const runsIn = ({ items }) =>
  items
    .map(({ cpu }) => (cpu ? "m" : "-"))
    .join("")
    .replace(/(.)\1+/g, "$1");

test("each group has the mean and the highest of its tasks, beside what they hold, for anyone to see", async () => {
  const { site, measured } = await meteredSite(({ group, index, gpus }) => ({
    cpu: group === "chief" ? 0.25 : 1 + index,
    memory: (2 + 2 * index) * GIB,
    gpus: gpus.map((id) => ({ id, utilization: 40 + 20 * index, memory: GIB, memoryTotal: 16 * GIB })),
  }));
  const groups = [
    { name: "chief", command: ["work"], resources: { cpu: 1 } },
    { name: "worker", replicas: 2, command: ["work"], resources: { cpu: 4, memory: "8Gi", gpu: 1 } },
  ];
  const { metadata } = await site.submit("train", { groups });
  await site.clock.advance(MINUTE);
  const workers = await measured(metadata.id, "worker", VIC);
  expect([workers.stepSeconds, workers.items.length]).toEqual([10, 7]);
  expect(workers.items[5]).toEqual({
    at: expect.any(String),
    cpu: { mean: 1.5, highest: 2, held: 4 },
    memory: { mean: 3 * GIB, highest: 4 * GIB, held: 8 * GIB },
    gpuUtilization: { mean: 50, highest: 60 },
    gpuMemory: { mean: GIB, highest: GIB, held: 16 * GIB },
  });
  const { at, ...chief } = (await measured("train")).items[0];
  expect(chief).toEqual({ cpu: { mean: 0.25, highest: 0.25, held: 1 }, memory: { mean: 2 * GIB, highest: 2 * GIB } });
  await expect(measured("train", "workr")).rejects.toThrow('did you mean "worker"');
});

test("a long life is covered in few steps and small rows, which keep a peak that no reading met", async () => {
  const { site, meter, measured, rows } = await meteredSite();
  await site.submit("train");
  const startMs = site.clock.now();
  await site.clock.advance(MINUTE);
  meter.read = () => ({ cpu: 0.5, memory: GIB, peakMemory: 9 * GIB });
  await site.clock.advance(12 * HOUR);
  const { items, stepSeconds } = await measured("train");
  expect([stepSeconds, runsIn({ items })]).toEqual([320, "m"]);
  expect(Date.parse(items[0].at)).toBeLessThanOrEqual(startMs + 10_000);
  expect(Date.parse(items.at(-1).at)).toBeGreaterThan(site.clock.now() - 330_000);
  expect(items.filter(({ memory }) => memory.highest > GIB)).toMatchObject([
    { memory: { mean: GIB, highest: 9 * GIB } },
  ]);
  const stored = await rows();
  expect(stored.length).toBeLessThan(70);
  expect(Math.max(...stored.map(({ body }) => body.length))).toBeLessThan(2500);
});

test("what was not measured is a gap, and readings that are only slow leave none", async () => {
  const { site, meter, measured } = await meteredSite();
  const { read } = meter;
  const unreadFor = async (ms: number) => {
    meter.read = () => undefined;
    await site.clock.advance(ms);
    meter.read = read;
    await site.clock.advance(MINUTE);
  };
  await site.submit("train");
  await site.clock.advance(MINUTE);
  await unreadFor(20_000);
  expect(runsIn(await measured("train"))).toBe("m");
  await unreadFor(2 * MINUTE);
  const { items } = await measured("train");
  expect(runsIn({ items })).toBe("m-m");
  expect(Object.keys(items.find(({ cpu }) => !cpu))).toEqual(["at"]);
});

test("they outlast a crash, a stop, a second attempt and the job's end, and go with the job", async () => {
  const { site, measured, rows } = await meteredSite();
  const { metadata } = await site.submit("train", { retries: 1, group: { resources: { cpu: 1, memory: "4Gi" } } });
  await site.clock.advance(12 * MINUTE);
  const before = (await measured("train")).items;
  await site.restart();
  const kept = (await measured("train")).items;
  expect(kept.length).toBeGreaterThanOrEqual(before.length - 30);
  expect(kept).toEqual(before.slice(0, kept.length));

  await site.clock.advance(MINUTE);
  const atStop = await measured("train");
  await site.settled(site.control.close());
  await site.restart();
  expect(await measured("train")).toEqual(atStop);

  await site.clock.advance(MINUTE);
  await site.finish("train", { exitCode: 1 });
  await site.clock.advance(MINUTE);
  await site.finish("train", { exitCode: 137, reason: "OOMKilled", usage: { peakMemory: 4 * GIB } });
  await site.clock.advance(2000);
  await site.restart();
  const { items } = await measured("train");
  expect(await site.states("train")).toEqual(["Failed"]);
  expect(items.at(-1).memory).toMatchObject({ highest: 4 * GIB, held: 4 * GIB });
  expect(items.length).toBeGreaterThanOrEqual(15 * 6);

  await site.act("deleteJob", metadata.id);
  await site.clock.advance(10 * MINUTE);
  expect(await rows()).toEqual([]);
});

test("a job that is deleted while it runs leaves nothing, and nor does one that no round meets", async () => {
  const { site, rows } = await meteredSite();
  await site.submit("doomed");
  await site.clock.advance(MINUTE + 1000);
  await site.act("deleteJob", "doomed", true);
  await site.submit("brief");
  await site.finish("brief", { exitCode: 0, usage: { cpuSeconds: 0.01, peakMemory: GIB } });
  await site.clock.advance(10 * MINUTE);
  expect([site.control.liveJobs, await rows()]).toEqual([0, []]);
});

test("they are written only along with a task's usage, every five minutes", async () => {
  const { site, rows } = await meteredSite();
  const tasksBySteps = new Map<string, string>();
  site.aroundCommit = async (write) => {
    await write();
    const [steps, tasks] = [await rows(), await site.database.selectFrom("tasks").select("body").execute()];
    if (steps.length > 0) tasksBySteps.set(JSON.stringify(steps), JSON.stringify(tasks));
  };
  await site.restart();
  await site.submit("steady");
  await site.clock.advance(HOUR + 5000);
  expect([tasksBySteps.size, new Set(tasksBySteps.values()).size]).toEqual([12, 12]);
});

test("where thousands of jobs run, steps are longer, so that a round costs no more", () => {
  expect([1, 5000, 5001, 40_000].map((jobs) => stepFor(MINUTE, jobs))).toEqual([10_000, 10_000, 20_000, 80_000]);
  expect(stepFor(12 * HOUR, 40_000)).toBe(320_000);
});

test("an array of many short tasks takes no more room than one task", async () => {
  const { site, measured, rows } = await meteredSite();
  const end = { exitCode: 0, usage: { cpuSeconds: 1.5, peakMemory: 2 * GIB } };
  site.cluster.onStart = ({ id }) => site.clock.after(3000, () => site.cluster.end(id, end));
  await site.submit("array", { gang: "none", replicas: 1_000_000, parallelism: 4 });
  await site.clock.advance(6 * MINUTE);
  const { items } = await measured("array");
  expect([runsIn({ items }), items.at(-1).memory.highest]).toEqual(["m", 2 * GIB]);
  expect((await rows()).length).toBeLessThanOrEqual(2);
});
