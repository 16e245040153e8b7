// A server with a long past: how it starts and answers, and whether it grows.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { MusterClient } from "../src/client/client.ts";
import { type Benchmark, type Figures, seconds } from "./measure.ts";
import { addCluster, BATCH, FLAGS, jobOf, makePast } from "./past.ts";
import { withHome, withServer } from "./server.ts";

const [SLOTS, RUN_MS] = [100, 1000];
const [CALLS, CALL_EVERY_MS] = [500, 20];
const CHURN = 100_000;

export const longHistory: Benchmark = {
  title: `start-up until a job starts; then p99 of ${CALLS} calls each, while ${(SLOTS * 1000) / RUN_MS} jobs a second start and end`,
  rounds: 1,
  contenders: {
    "1,000,000 finished, 100,000 waiting": () => measure(1_000_000, 100_000),
    "10,000 finished, 10,000 waiting": () => measure(10_000, 10_000),
  },
};

export const flatMemory: Benchmark = {
  title: `resident memory after each fifth of ${CHURN} jobs that run to completion`,
  rounds: 1,
  contenders: { muster: () => withServer(FLAGS, ({ client, pid }) => churn(client, pid)) },
};

function measure(finished: number, waiting: number): Promise<Figures> {
  return withHome(async ({ home, serve }) => {
    await makePast({ home, serve }, { finished, waiting, runMs: RUN_MS });
    const startMs = performance.now();
    return serve(FLAGS, async ({ client }) => {
      await addCluster(client, { cpu: SLOTS });
      while ((await client.list("jobs", { state: "Running", limit: 1 })).items.length === 0) await sleep(20);
      const startUp = (performance.now() - startMs) / 1000;
      const [list, submit] = await Promise.all([
        slowest((at) => client.list("jobs", { limit: 50, ...FILTERS[at % FILTERS.length] })),
        slowest(() => client.submit([jobOf("new", RUN_MS)])),
      ]);
      return { "s to start": startUp, "ms to list": list, "ms to submit": submit };
    });
  });
}

/** The finished jobs are another user's. */
const FILTERS = [
  {},
  { allUsers: true },
  { allUsers: true, state: "active" },
  { state: "queued" },
  { allUsers: true, state: "finished" },
  { state: "active" },
  { state: "finished" },
  { allUsers: true, queue: "default" },
];

/** The 99th percentile. No call waits for the one before, so a stall counts for every call that it holds up. */
async function slowest(call: (at: number) => Promise<unknown>): Promise<number> {
  const times = await Promise.all(
    Array.from({ length: CALLS }, (_, at) => sleep(at * CALL_EVERY_MS).then(() => seconds(() => call(at)))),
  );
  return (times.sort((a, b) => a - b)[Math.ceil(CALLS * 0.99) - 1] ?? Number.NaN) * 1000;
}

async function churn(client: MusterClient, pid: number): Promise<Figures> {
  await addCluster(client, { cpu: 2 * BATCH });
  const figures: Record<string, number> = {};
  for (let done = BATCH; done <= CHURN; done += BATCH) {
    await client.submit(Array(BATCH).fill(jobOf("quick", 0)));
    while ((await client.list("jobs", { state: "queued,active", limit: 1 })).items.length > 0) await sleep(20);
    if (done % (CHURN / 5) !== 0) continue;
    const [, kiB] = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? [];
    figures[`MiB at ${done}`] = Number(kiB) / 1024;
  }
  return figures;
}
