import { expect, test } from "vitest";
import { seeded } from "../../src/simulator/random.ts";
import { reportPage } from "../../src/simulator/report/report.ts";
import { history, lines, nodeList, POD_HEADER, page, recordedJob, recordedTask, run, swf, waits } from "./traces.ts";

const TWO_CPUS = nodeList("a,2000,1024,0,");
const FIVE_COLUMNS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli";

test("the figures of a small log are those worked out on paper", () => {
  // The second job waits 90 s and runs 5 s, which counts as 10. The first is cut to its limit.
  expect(run(swf(4, [0, 500, 4, 100], [10, 5, 2])).figures).toMatchObject({
    jobs: 2,
    meanWaitSeconds: 45,
    maxWaitSeconds: 90,
    meanBoundedSlowdown: (1 + 9.5) / 2,
    utilization: expect.closeTo(410 / 420),
  });
});

test("estimates are checked for the jobs that wait, and one that is not known counts against them", () => {
  // Each job runs 100 s of its 1,000. The second waits 90 s, before anything has been learnt, and the fourth 80 s.
  const log = swf(1, [0, 100, 1, 1000], [10, 100, 1, 1000], [500, 100, 1, 1000], [520, 100, 1, 1000]);
  expect(run(log, { estimates: 4 }).figures.estimates).toEqual({
    jobs: 2,
    medianWaitSeconds: 80,
    fromLimits: { medianErrorSeconds: 900, p90ErrorSeconds: 900, startedBy: 1, withoutTime: 0 },
    likely: { medianErrorSeconds: 0, p90ErrorSeconds: null, startedBy: 0.5, withoutTime: 0.5 },
  });
});

test.each([
  ["none", { 1: 0, 2: 99, 3: 198, 4: 197 }],
  ["easy", { 1: 0, 2: 99, 3: 198, 4: 0 }],
  ["default", { 1: 0, 2: 99, 3: 198, 4: 0 }],
])("backfill %s goes by time limits, never by run times", (backfill, expected) => {
  const log = swf(4, [0, 100, 2], [1, 100, 4], [2, 5, 2, 500], [3, 50, 2]);
  expect(waits(run(log, { backfill }))).toEqual(expected);
});

test("a job that can never fit is named, and holds nobody up", () => {
  const { figures, remarks } = run(swf(4, [0, 10, 5], [1, 10, 4]), { backfill: "none" });
  expect(figures).toMatchObject({ jobs: 1, neverFit: 1, maxWaitSeconds: 0 });
  expect(remarks).toEqual([expect.stringMatching(/^1 job can never start:\n {2}trace:2: .*5 cpu/)]);
});

test("jobs go to the queues that bear their group's name, and obey what those inherit", () => {
  const queues = lines(
    "{metadata: {name: lab}, spec: {max: {cpu: 1}, maxTimeLimit: 1m}}",
    "---",
    "metadata: {name: lab.group-2}",
    "---",
    "metadata: {name: typo}",
  );
  const log = swf(4, [0, 10, 1, 10, 1, 2], [0, 10, 1, 10, 1, 2], [0, 10, 1], [0, 10, 1, 61, 1, 2]);
  const simulation = run(log, { queues });
  expect(waits(simulation)).toEqual({ 1: 0, 2: 10, 3: 0 });
  expect(simulation.figures.queues).toMatchObject({ "lab.group-2": { jobs: 2 }, default: { jobs: 1 } });
  expect(simulation.remarks.join()).toMatch(/more than queue lab.group-2 allows.*no job ran in the queue typo/);
});

test("a preempted gang starts again from its beginning", () => {
  const jobs = history(
    recordedJob("low", [0, 0, 100], {}, { replicas: 2 }),
    recordedJob("high", [30, 30, 40], { priority: 1, preemptOwn: true }),
  );
  const simulation = run(jobs, { nodes: TWO_CPUS });
  expect([waits(simulation), simulation.figures.preemptions]).toEqual([{ low: 40, high: 0 }, 1]);
});

test("an elastic gang shrinks, and ends on time", () => {
  const jobs = history(
    recordedJob("low", [0, 0, 100], {}, { replicas: 3, minReplicas: 1 }),
    recordedJob("high", [30, 30, 40], { priority: 1, preemptOwn: true }),
  );
  const simulation = run(jobs, { nodes: TWO_CPUS });
  expect(waits(simulation)).toEqual({ low: 0, high: 0 });
  expect(simulation.replayed.moments.at(-1)).toMatchObject({ atMs: 1e12 + 100_000, utilization: 0 });
});

test("an array's tasks end one by one, and a job that comes after it waits from its end", () => {
  const jobs = history(
    recordedJob("array", [0, 0, 99], { gang: "none" }, { replicas: 3 }),
    recordedJob("next", [0, 99, 104], { after: ["array"] }),
  );
  const tasks = page(recordedTask("array", 0, 30), recordedTask("array", 1, 50), recordedTask("array", 2, 40));
  const simulation = run(jobs + tasks, { nodes: TWO_CPUS });
  expect([waits(simulation), simulation.figures.maxWaitSeconds]).toEqual([{ array: 10, next: 0 }, 30]);
  expect(simulation.replayed.moments.at(-1).atMs).toBe(1e12 + 75_000);
});

test("a fill adds or drops pods to reach its ratio, and a share must fit on one device", () => {
  const nodes = nodeList("a,64000,65536,4,T4");
  const fill = (ratio, ...pods) => run(lines(FIVE_COLUMNS, ...pods), { nodes, fill: { ratio, seed: 1 } }).figures;
  expect(fill(1.3, "p,1000,1,1,600")).toMatchObject({ jobs: 8, placed: 4, gpuAllocation: 0.6 });
  expect(fill(0.5, ...Array(5).fill("p,1000,1,1,1000"))).toMatchObject({ jobs: 2, placed: 2, gpuAllocation: 0.5 });
  expect(() => fill(1, "p,1000,1,0,0")).toThrow("no job of the trace asks for one");
});

test("a fill depends on its seed alone", () => {
  const pods = lines(FIVE_COLUMNS, ...[130, 270, 410, 590, 830].map((share) => `p,1,1,1,${share}`));
  const steps = (seed) => run(pods, { nodes: nodeList("a,64000,65536,8,T4"), fill: { ratio: 1.3, seed } }).filled.steps;
  expect(steps(1)).toEqual(steps(1));
  expect(steps(1)).not.toEqual(steps(2));
});

test("a pod runs only on the models that it allows", () => {
  const pods = lines(POD_HEADER, ...["a", "b"].map((name) => `${name},1,1,1,1000,V100M16|V100M32,LS,Running,0,10,0`));
  expect(waits(run(pods, { nodes: nodeList("x,9,9,1,T4", "y,9,9,1,V100M32") }))).toEqual({ a: 0, b: 10 });
});

test("the report has its plots, and the trace's text stays text", () => {
  const report = reportPage(run(swf(4, [0, 10, 1], [0, 10, 4], [0, "<script>", 1])), "<img src=x>", "defaults");
  expect(report.match(/(?<=aria-label=")[^"]+/g)).toEqual([
    "Utilisation over time",
    "Queue length over time",
    "Waits by job size",
  ]);
  expect(report).toContain("&#60;script&#62;");
  expect(report).not.toMatch(/<script|<img|<link|url\(|https?:|NaN|Infinity|undefined/);
});

test("a replay that takes no time still has figures and a report", () => {
  const simulation = run(lines(POD_HEADER, "a,1,1,0,0,,LS,Failed,5,5,5"), { nodes: TWO_CPUS });
  expect(simulation.figures).toMatchObject({ jobs: 1, utilization: 0, meanBoundedSlowdown: 1 });
  expect(reportPage(simulation, "a", "b")).not.toMatch(/NaN|Infinity/);
});

test("a preempted job keeps to its GPU model", () => {
  const onA100 = { resources: { "gpu/a100": "1" } };
  const jobs = history(
    recordedJob("low", [0, 0, 100], {}, onA100),
    recordedJob("high", [30, 30, 40], { priority: 1, preemptOwn: true }, onA100),
  );
  expect(waits(run(jobs, { nodes: nodeList("x,9000,9,1,T4", "y,9000,9,1,A100") }))).toEqual({ low: 40, high: 0 });
});

test("the responsive order is the same at any scale of time", () => {
  const random = seeded(1);
  const jobs = Array.from({ length: 300 }, (_, at) => {
    const [user, size] = [Math.ceil(random() * 4), Math.ceil(random() * 8)];
    return [at * 40, Math.ceil(random() * 4 ** user), size, 2 * 4 ** user, user];
  });
  const waitsAt = (scale, order) => {
    const scaled = jobs.map(([submit, ran, size, limit, user]) => [
      submit * scale,
      ran * scale,
      size,
      limit * scale,
      user,
    ]);
    return Object.values(waits(run(swf(8, ...scaled), { order }))).map((seconds) => seconds / scale);
  };
  expect(waitsAt(1, "responsive")).toEqual(waitsAt(1024, "responsive"));
  expect(waitsAt(1, "responsive")).not.toEqual(waitsAt(1, "fifo"));
});
