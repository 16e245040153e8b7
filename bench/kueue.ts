// Kueue's own scalability test, "baseline", in Muster's terms.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { MusterClient } from "../src/client/client.ts";
import type { JobManifest } from "../src/model/schemas/job.ts";
import type { Manifest } from "../src/model/schemas/manifest.ts";
import { type Benchmark, type Figures, until, usageOf } from "./measure.ts";
import { type Server, withServer } from "./server.ts";

const EXECUTOR = fileURLToPath(new URL("kueue-executor.mjs", import.meta.url));
const CLUSTER = "stopwatch";
const [PARENTS, CHILDREN, MIN_CPU, MAX_CPU] = [5, 6, 20, 120];
const TICK_MS = 100;
const CLASSES = [
  { name: "large", count: 50, everyMs: 1200, cpu: 20, runMs: 1000, priority: 200 },
  { name: "medium", count: 100, everyMs: 500, cpu: 5, runMs: 500, priority: 100 },
  { name: "small", count: 350, everyMs: 100, cpu: 1, runMs: 200, priority: 50 },
];

const parents = Array.from({ length: PARENTS }, (_, at) => `cohort-${at}`);
const children = parents.flatMap((parent) => Array.from({ length: CHILDREN }, (_, at) => `${parent}.queue-${at}`));
const JOBS = children.length * CLASSES.reduce((sum, { count }) => sum + count, 0);
const CPU_MS = children.length * CLASSES.reduce((sum, { count, cpu, runMs }) => sum + count * cpu * runMs, 0);

export const kueueBaseline: Benchmark = {
  title: `Kueue's baseline workload, ${JOBS} jobs that only take time, from the first submission to the last end`,
  rounds: 1,
  contenders: {
    "muster, over HTTP, with SQLite": () => withServer(["--executor-module", EXECUTOR], runWorkload),
    "the bound: all quota always in use": async () => ({ s: CPU_MS / (PARENTS * MAX_CPU) / 1000 }),
  },
};

async function runWorkload({ client, pid }: Server): Promise<Figures> {
  await client.apply(site());
  await until("the cluster ran", async () => (await client.get("clusters", CLUSTER)).status.state === "Running");
  const startMs = Date.now();
  // No call waits for the one before, so that a slow server cannot slow the arrivals.
  const lastMs = Math.max(...CLASSES.map(({ count, everyMs }) => (count - 1) * everyMs));
  const ticks = Array.from({ length: lastMs / TICK_MS + 1 }, (_, at) => at * TICK_MS);
  await Promise.all(
    ticks.map(async (atMs) => {
      await sleep(startMs + atMs - Date.now());
      const jobs = arrivalsAt(atMs);
      if (jobs.length > 0) await client.submit(jobs);
    }),
  );
  await until("all jobs ended", async () => {
    return (await client.list("jobs", { state: "queued,active", limit: 1 })).items.length === 0;
  });
  const usage = usageOf(pid);
  return { ...(await outcome(client, startMs)), ...usage };
}

/** Kueue counts quota and knows no nodes, so there are just enough for all of the quota. */
function site(): Manifest[] {
  const queue = (name: string, min: number): Manifest => ({
    kind: "Queue",
    metadata: { name },
    spec: { min: { cpu: min }, max: { cpu: MAX_CPU }, preemption: "all", clusters: [CLUSTER] },
  });
  const options = { nodes: 1, cpu: PARENTS * MAX_CPU };
  return [
    { kind: "Cluster", metadata: { name: CLUSTER }, spec: { executor: "stopwatch", options } },
    ...parents.map((name) => queue(name, CHILDREN * MIN_CPU)),
    ...children.map((name) => queue(name, MIN_CPU)),
  ];
}

function arrivalsAt(atMs: number): JobManifest[] {
  const due = CLASSES.filter(({ count, everyMs }) => atMs % everyMs === 0 && atMs / everyMs < count);
  return due.flatMap(({ name, cpu, runMs, priority }) =>
    children.map((queue) => ({
      metadata: { name },
      spec: { queue, priority, clusters: [CLUSTER], groups: [{ command: ["sleep", `${runMs}`], resources: { cpu } }] },
    })),
  );
}

/** A job's wait is all of its time but for the attempt that ran to the end. */
async function outcome(client: MusterClient, startMs: number): Promise<Figures> {
  const waitedMs = new Map<string, number>();
  let [completed, endMs] = [0, startMs];
  for await (const { metadata, status } of client.all("jobs", { limit: 5000 })) {
    const finishedMs = Date.parse(status.finishedAt ?? "");
    completed += Number(status.state === "Completed");
    endMs = Math.max(endMs, finishedMs);
    waitedMs.set(metadata.name, (waitedMs.get(metadata.name) ?? 0) + finishedMs - Date.parse(metadata.createdAt));
  }
  if (completed !== JOBS) throw new Error(`${completed} of ${JOBS} jobs completed`);
  const waits = CLASSES.map(({ name, count, runMs }) => [
    `s mean wait, ${name}`,
    ((waitedMs.get(name) ?? 0) / (count * children.length) - runMs) / 1000,
  ]);
  return { s: (endMs - startMs) / 1000, ...Object.fromEntries(waits) };
}
