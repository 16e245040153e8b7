// A server with a long past: how it starts and answers, and whether it grows.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import Libsql from "libsql";
import type { MusterClient } from "../src/client/client.ts";
import type { JobManifest } from "../src/model/schemas/job.ts";
import { type Benchmark, type Figures, seconds } from "./measure.ts";
import { withHome, withServer } from "./server.ts";

const FLAGS = ["--executor-module", fileURLToPath(new URL("kueue-executor.mjs", import.meta.url))];
const CLUSTER = "stopwatch";
const [SLOTS, RUN_MS] = [100, 1000];
const [CALLS, CALL_EVERY_MS] = [500, 20];
const BATCH = 500;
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
    await serve(FLAGS, async ({ client, command }) => {
      await addCluster(client, SLOTS);
      const [done] = await client.submit([jobOf("done", 0)]);
      await client.wait(done?.metadata.id ?? "");
      await command("stop");
    });
    multiply(home.database, finished);
    await serve(FLAGS, async ({ client, command }) => {
      await addCluster(client, SLOTS, "paused");
      for (let at = 0; at < waiting; at += BATCH) await client.submit(Array(BATCH).fill(jobOf("waits", RUN_MS)));
      await command("stop");
    });
    const startMs = performance.now();
    return serve(FLAGS, async ({ client }) => {
      await addCluster(client, SLOTS);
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

/** Copies the one job that really ran, with its task and events. */
function multiply(path: string, count: number): void {
  const db = new Libsql(path);
  const copies = `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
  const id = (column: string): string => `replace(${column}, j.id, printf('h%07d', i))`;
  const body = (table: string): string => `replace(${id(`${table}.body`)}, '"owner":"', '"owner":"past-')`;
  db.exec(`pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -1000000; begin;
    create temp table j as select * from jobs; create temp table d as select * from job_definitions;
    create temp table t as select * from tasks; create temp table e as select * from events where job is not null;
    ${copies} insert into jobs select j.arrival + 100 * i, ${id("j.id")}, j.name, 'past-' || j.owner, j.queue, j.state,
      j.created_at, null, null, json_set(${body("j")}, '$.arrival', j.arrival + 100 * i) from n cross join j;
    ${copies} insert into job_definitions select ${id("d.job")}, d.body from n cross join j cross join d;
    ${copies} insert into tasks select t.arrival + 100 * i, ${id("t.id")}, ${id("t.job")}, t.state, t.node, t.created_at,
      json_set(${body("t")}, '$.arrival', t.arrival + 100 * i) from n cross join j cross join t;
    ${copies} insert into events select e.id + 100 * i, e.at, e.kind, e.name, ${id("e.job")}, e.body from n cross join j cross join e;
    commit`);
  db.close();
}

async function churn(client: MusterClient, pid: number): Promise<Figures> {
  await addCluster(client, 2 * BATCH);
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

function addCluster(client: MusterClient, cpu: number, state: "open" | "paused" = "open"): Promise<unknown> {
  const spec = { executor: "stopwatch", state, options: { nodes: 1, cpu } };
  return client.apply([{ kind: "Cluster", metadata: { name: CLUSTER }, spec }]);
}

function jobOf(name: string, runMs: number): JobManifest {
  return { metadata: { name }, spec: { clusters: [CLUSTER], groups: [{ command: ["sleep", `${runMs}`] }] } };
}
