// Questions about waiting jobs at a large site, over HTTP. The cluster is full, and its executor only keeps time.

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { MusterClient } from "../src/client/client.ts";
import type { JobManifest } from "../src/model/schemas/job.ts";
import { type Benchmark, type Figures, seconds, until, usageOf } from "./measure.ts";
import { type Server, withServer } from "./server.ts";

const EXECUTOR = fileURLToPath(new URL("kueue-executor.mjs", import.meta.url));
const CLUSTER = "stopwatch";
const [NODES, QUEUES, CALLS, CALLS_A_SECOND] = [5000, 500, 500, 25];

export const explainAtScale: Benchmark = {
  title: `explain on ${NODES} full nodes with ${QUEUES} queues, ${CALLS_A_SECOND} a second, of jobs that have just been submitted`,
  rounds: 1,
  contenders: {
    "100,000 jobs of distinct sizes": () => withServer(["--executor-module", EXECUTOR], (s) => ask(s, 100_000)),
    "2,000, which are played forward": () => withServer(["--executor-module", EXECUTOR], (s) => ask(s, 2000)),
  },
};

async function ask({ client, pid }: Server, waiting: number): Promise<Figures> {
  const last = await fill(client, waiting);
  const explain = async (id: string): Promise<void> => {
    const { estimatedStartAt, likelyStartAt, inTheWay } = await client.explain(id);
    if (!estimatedStartAt || !likelyStartAt || inTheWay.count === 0) throw new Error(`${id} got no full answer`);
  };
  const trials = Array.from({ length: 20 }, (_, at) => waitingJob(at));
  const tookS: number[] = [];
  let [firstS, dryRunS] = [0, 0];
  const idleMs = await longestHoldMs(client, () => sleep(5000));
  const holdMs = await longestHoldMs(client, async () => {
    firstS = await seconds(() => explain(last));
    // No call waits for the one before, so a stall counts for every call that it holds up.
    await Promise.all(
      Array.from({ length: CALLS }, async (_, at) => {
        await sleep((1000 * at) / CALLS_A_SECOND);
        const [made] = await client.submit([waitingJob(waiting + at)]);
        tookS.push(await seconds(() => explain(made?.metadata.id ?? "")));
      }),
    );
    dryRunS = await seconds(() => client.forecast(trials));
  });
  tookS.sort((a, b) => a - b);
  return {
    "ms, the first": 1000 * firstS,
    "ms median": 1000 * (tookS[CALLS / 2] ?? 0),
    "ms p99": 1000 * (tookS[CALLS * 0.99] ?? 0),
    "ms, dry run of 20": 1000 * dryRunS,
    "ms longest hold": holdMs,
    "ms when not asked": idleMs,
    "peak MiB": usageOf(pid)["peak MiB"] ?? 0,
  };
}

/** Returns the id of the last waiting job. */
async function fill(client: MusterClient, waiting: number): Promise<string> {
  const options = { nodes: NODES, cpu: 64, memory: "512Gi" };
  await client.apply([
    { kind: "Cluster", metadata: { name: CLUSTER }, spec: { executor: "stopwatch", options } },
    ...Array.from({ length: QUEUES }, (_, at) => ({
      kind: "Queue" as const,
      metadata: { name: `team-${at}` },
      spec: {},
    })),
  ]);
  await until("the cluster ran", async () => (await client.get("clusters", CLUSTER)).status.state === "Running");
  const submit = async (count: number, make: (at: number) => JobManifest): Promise<string> => {
    let last = "";
    for (let from = 0; from < count; from += 500) {
      const made = await client.submit(Array.from({ length: Math.min(500, count - from) }, (_, at) => make(from + at)));
      last = made.at(-1)?.metadata.id ?? last;
    }
    return last;
  };
  const hasNone = (state: string) => async () => (await client.list("jobs", { state, limit: 1 })).items.length === 0;
  // A few that end give the server some run times to learn.
  await submit(20, (at) => job("brief", at, { cpu: 1 }, 2, 1000));
  await until("the brief jobs ended", hasNone("queued,active"));
  await submit(NODES, (at) => job("filler", at, { cpu: 64 }, 3600 + at));
  await until("the nodes filled", hasNone("queued"));
  return submit(waiting, waitingJob);
}

function waitingJob(at: number): JobManifest {
  return job("waiting", at, { cpu: 1 + (at % 60), memory: `${1000 + at}Mi` }, 600 + (at % 7200));
}

function job(name: string, at: number, resources: object, limitS: number, runMs = 1000 * limitS): JobManifest {
  const groups = [{ command: ["sleep", `${runMs}`], resources: { ...resources } }];
  return {
    metadata: { name },
    spec: { queue: `team-${at % QUEUES}`, clusters: [CLUSTER], timeLimit: `${limitS}s`, groups },
  };
}

/** The longest that the cheapest request takes while the work goes on. */
async function longestHoldMs(client: MusterClient, work: () => Promise<unknown>): Promise<number> {
  let [longestS, isOver] = [0, false];
  const probe = async (): Promise<void> => {
    for (; !isOver; await sleep(5)) longestS = Math.max(longestS, await seconds(() => client.server()));
  };
  await Promise.all([probe(), work().finally(() => (isOver = true))]);
  return 1000 * longestS;
}
