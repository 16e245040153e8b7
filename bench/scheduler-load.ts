// tsx bench/scheduler-load.ts NODES JOBS [SECONDS]: keeps JOBS jobs waiting on a full cluster, on simulated time.
import { toAmounts } from "../src/model/resources.ts";
import { Heap } from "../src/scheduler/heap.ts";
import { Scheduler } from "../src/scheduler/scheduler.ts";
import type { Demand, Hold, Shape } from "../src/scheduler/types.ts";
import { seeded } from "../src/simulator/random.ts";

const [nodeCount = 5000, jobCount = 100_000, measuredSeconds = 10] = process.argv.slice(2).map(Number);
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
}

interface Task {
  readonly job: Job;
  readonly hold: Hold;
  readonly endMs: number;
}

const random = seeded(1);
const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)] as Item;
const scheduler = new Scheduler();
const queues: string[] = [];
const waitingJobs = new Map<string, Job>();
const running = new Map<Hold, Task>();
const ends = new Heap<Task>((a, b) => a.endMs - b.endMs);
let [nowMs, arrivals] = [0, 0];
let tally = { placements: 0, evicted: 0, longestPassMs: 0 };

function setUp(): void {
  scheduler.setTime(nowMs);
  scheduler.setClusterOpen(CLUSTER, true);
  for (let at = 0; at < nodeCount; at++) {
    const gpus = Array.from({ length: at % 2 === 0 ? 8 : 0 }, (_, id) => ({ id: `${id}`, model: "h100" }));
    const { resources: capacity } = gpus.length > 0 ? shapeOf(96, 768, gpus.length) : shapeOf(64, 256);
    scheduler.setNode({ cluster: CLUSTER, name: `node-${at}`, capacity, gpus, labels: {}, schedulable: true });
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

function submit(): void {
  const isGang = random() < 0.3;
  const [queue, timeLimitMs, waiting] = [pick(queues), pick(LIMITS_MS), pick(isGang ? GANG_SIZES : ARRAY_SIZES)];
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
    groups: [{ shape: pick(SHAPES), waiting, together: isGang ? waiting : 0 }],
  };
  waitingJobs.set(demand.job, { demand, runMs: timeLimitMs * (0.1 + 0.8 * random()), waiting });
  scheduler.setDemand(demand);
}

function start(hold: Hold): void {
  const job = waitingJobs.get(hold.job) as Job;
  const task = { job, hold, endMs: nowMs + job.runMs * (job.demand.minimums ? 1 : 0.9 + 0.2 * random()) };
  running.set(hold, task);
  ends.add(task);
  tally.placements++;
  if (--job.waiting === 0) waitingJobs.delete(hold.job);
}

function release(task: Task): void {
  running.delete(task.hold);
  ends.delete(task);
  scheduler.release(task.hold);
}

function requeue(holds: readonly Hold[]): void {
  const tasks = holds.map((hold) => running.get(hold) as Task);
  const { job } = tasks[0] as Task;
  for (const task of tasks) release(task);
  job.waiting += tasks.length;
  tally.evicted += tasks.length;
  waitingJobs.set(job.demand.job, job);
  scheduler.setDemand({
    ...job.demand,
    groups: job.demand.groups.map((group) => ({ ...group, waiting: job.waiting })),
  });
}

/** Lets the next tasks end, makes up for the jobs that have started, and decides. */
function tick(): void {
  const ended: Task[] = [];
  for (let task = ends.first; task && (ended.length < ENDS_TO_A_TURN || task.endMs === nowMs); task = ends.first) {
    ends.delete(task);
    ended.push(task);
    nowMs = task.endMs;
  }
  scheduler.setTime(nowMs);
  for (const task of ended) release(task);
  while (waitingJobs.size < jobCount) submit();
  for (let isDone = false; !isDone; ) {
    const startMs = performance.now();
    const { grants, evictions, done } = scheduler.pass(PASS_BUDGET);
    tally.longestPassMs = Math.max(tally.longestPassMs, performance.now() - startMs);
    for (const { holds } of grants) for (const hold of holds) start(hold);
    for (const { holds } of evictions) requeue(holds);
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
