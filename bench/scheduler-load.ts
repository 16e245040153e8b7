// tsx bench/scheduler-load.ts NODES JOBS [few | distinct] [SECONDS]: keeps JOBS jobs waiting on a full cluster, on
// simulated time. They have a few sizes and time limits between them, or each has its own.

import { toAmounts } from "../src/model/resources.ts";
import { Scheduler } from "../src/scheduler/scheduler.ts";
import { removeFrom } from "../src/scheduler/structures/sorted.ts";
import type { Allocation, Demand, Eviction, Placement, Shape } from "../src/scheduler/types.ts";
import { seeded } from "../src/simulator/random.ts";

const [nodeCount = 5000, jobCount = 100_000, , measuredSeconds = 10] = process.argv.slice(2).map(Number);
const areDistinct = process.argv[4] === "distinct";
const CLUSTER = "bench";
const [PARENTS, CHILDREN, USERS_TO_A_QUEUE] = [20, 10, 5];
/** As in the server. */
const PASS_BUDGET = 100;
/** A server that is this busy hears of many ends between two looks. */
const ENDS_TO_A_TURN = 500;
const LIMITS_MS = [10, 30, 60, 240].map((minutes) => minutes * 60_000);
const PRIORITIES = [0, 0, 0, 0, 0, 0, 0, 0, 10, 100];
/** Both have a mean of 10. */
const [ARRAY_SIZES, GANG_SIZES] = [
  [1, 1, 4, 10, 34],
  [2, 4, 4, 8, 32],
];

const shapeOf = (cpu: number, gibibytes: number, gpu = 0): Shape => ({
  resources: toAmounts({ cpu, memory: `${gibibytes}Gi`, ...(gpu > 0 && { gpu }) }),
});
const SHAPES = [
  ...[1, 2, 4, 8, 16].flatMap((cpu) => [shapeOf(cpu, 2 * cpu), shapeOf(cpu, 4 * cpu)]),
  ...[1, 1, 2, 4, 8].map((gpu, at) => shapeOf(at === 0 ? 4 : 8 * gpu, 32 * gpu, gpu)),
];

interface Job {
  readonly demand: Demand;
  readonly runMs: number;
  waiting: number;
  readonly running: Task[];
}

interface Task {
  readonly job: Job;
  readonly allocation: Allocation;
  readonly endMs: number;
  /** One that was evicted stays in `ends` until its turn. */
  isOver: boolean;
}

const random = seeded(1);
const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)] as Item;
const scheduler = new Scheduler();
const queues: string[] = [];
const jobs = new Map<string, Job>();
/** The running tasks by the second in which they end. Only those of the present second are sorted, last first. */
const ends = new Map<number, Task[]>();
let [second, due]: [number, Task[]] = [0, []];
let [nowMs, arrivals, waitingJobs] = [0, 0, 0];
let tally = { placements: 0, evicted: 0, longestPassMs: 0 };

function setUp(): void {
  scheduler.setTime(nowMs);
  scheduler.setClusterOpen(CLUSTER, true);
  for (let at = 0; at < nodeCount; at++) {
    const gpus = Array.from({ length: at % 2 === 0 ? 8 : 0 }, (_, id) => ({
      id: `${id}`,
      resource: "gpu",
      model: "h100",
    }));
    const { resources: capacity } = gpus.length > 0 ? shapeOf(96, 768, gpus.length) : shapeOf(64, 256);
    scheduler.setNode({ cluster: CLUSTER, name: `node-${at}`, capacity, devices: gpus, labels: {}, schedulable: true });
  }
  // Half of the GPUs are guaranteed, and each queue may have a twentieth.
  const gpus = 4 * nodeCount;
  const [min, max] = [
    toAmounts({ gpu: gpus / 2 / (PARENTS * CHILDREN) }),
    toAmounts({ gpu: Math.max(gpus / 20, 256) }),
  ];
  for (let parent = 0; parent < PARENTS; parent++) {
    const name = `division-${parent}`;
    scheduler.setQueue({ name, min: toAmounts({ gpu: gpus / 2 / PARENTS }), max: toAmounts(), weight: 1 });
    for (let child = 0; child < CHILDREN; child++) {
      queues.push(`${name}.team-${child}`);
      scheduler.setQueue({ name: `${name}.team-${child}`, min, max, weight: 1 + (child % 3) });
    }
  }
}

/** Takes up to half off the cpu and the memory. */
function shrunk({ resources }: Shape): Shape {
  const part = (amount: bigint): bigint => (amount / 1000n) * BigInt(1000 - Math.floor(500 * random()));
  return { resources: new Map([...resources].map(([name, amount]) => [name, name === "gpu" ? amount : part(amount)])) };
}

function submit(): void {
  const isGang = random() < 0.3;
  const [queue, usualMs, waiting] = [pick(queues), pick(LIMITS_MS), pick(isGang ? GANG_SIZES : ARRAY_SIZES)];
  const timeLimitMs = areDistinct ? Math.round(usualMs * (0.5 + random())) : usualMs;
  const demand = {
    job: `job-${arrivals}`,
    user: `${queue}-${Math.floor(random() * USERS_TO_A_QUEUE)}`,
    queue,
    priority: pick(PRIORITIES),
    arrival: arrivals++,
    sinceMs: nowMs,
    timeLimitMs,
    minimums: isGang ? [waiting] : undefined,
    clusters: [CLUSTER],
    groups: [{ shape: areDistinct ? shrunk(pick(SHAPES)) : pick(SHAPES), waiting, together: isGang ? waiting : 0 }],
  };
  jobs.set(demand.job, { demand, runMs: timeLimitMs * (0.1 + 0.8 * random()), waiting, running: [] });
  waitingJobs++;
  scheduler.setDemand(demand);
}

function start({ job: name, allocations }: Placement): void {
  const job = jobs.get(name) as Job;
  for (const allocation of allocations) {
    const endMs = nowMs + job.runMs * (job.demand.minimums ? 1 : 0.9 + 0.2 * random());
    const task = { job, allocation, endMs, isOver: false };
    job.running.push(task);
    const endSecond = Math.floor(endMs / 1000);
    ends.get(endSecond)?.push(task) ?? ends.set(endSecond, [task]);
    tally.placements++;
  }
  job.waiting -= allocations.length;
  if (job.waiting === 0) waitingJobs--;
}

function release(task: Task): void {
  const { job, allocation } = task;
  task.isOver = true;
  removeFrom(job.running, task);
  if (job.waiting + job.running.length === 0) jobs.delete(allocation.job);
  scheduler.release(allocation);
}

function requeue({ job: name, allocations }: Eviction): void {
  const job = jobs.get(name) as Job;
  if (job.waiting === 0) waitingJobs++;
  job.waiting += allocations.length;
  tally.evicted += allocations.length;
  for (const task of job.running.filter(({ allocation }) => allocations.includes(allocation))) release(task);
  scheduler.setDemand({
    ...job.demand,
    groups: job.demand.groups.map((group) => ({ ...group, waiting: job.waiting })),
  });
}

function nextToEnd(): Task | undefined {
  while (due.length === 0 && ends.size > 0) {
    due = ends.get(++second)?.sort((a, b) => b.endMs - a.endMs) ?? [];
    ends.delete(second);
  }
  return due.at(-1);
}

/** Lets the next tasks end, makes up for the jobs that have started, and decides. */
function tick(): void {
  const ended: Task[] = [];
  for (let task = nextToEnd(); task && (ended.length < ENDS_TO_A_TURN || task.endMs === nowMs); task = nextToEnd()) {
    due.pop();
    if (task.isOver) continue;
    ended.push(task);
    nowMs = task.endMs;
  }
  scheduler.setTime(nowMs);
  for (const task of ended) release(task);
  while (waitingJobs < jobCount) submit();
  for (let isDone = false; !isDone; ) {
    const startMs = performance.now();
    const { placements, evictions, done } = scheduler.pass(PASS_BUDGET);
    tally.longestPassMs = Math.max(tally.longestPassMs, performance.now() - startMs);
    for (const placement of placements) start(placement);
    for (const eviction of evictions) requeue(eviction);
    isDone = done && evictions.length === 0;
  }
}

/** The time includes all that the scheduler is told, and this file's own bookkeeping. */
function runFor(seconds: number): number {
  const startMs = performance.now();
  do tick();
  while (performance.now() - startMs < seconds * 1000);
  return (performance.now() - startMs) / 1000;
}

setUp();
// The first tick fills an empty cluster, which is easier than the steady state that follows.
tick();
runFor(measuredSeconds / 3);
const coldPassMs = tally.longestPassMs;
tally = { placements: 0, evicted: 0, longestPassMs: 0 };
const took = runFor(measuredSeconds);
console.log(
  JSON.stringify({
    "placements/s": tally.placements / took,
    "evicted/s": tally.evicted / took,
    "ms longest pass": tally.longestPassMs,
    "ms while warming up": coldPassMs,
    "peak MiB": process.resourceUsage().maxRSS / 1024,
  }),
);
