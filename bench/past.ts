// Gives a server a long past, on a cluster that only keeps time.
import { fileURLToPath } from "node:url";
import Libsql from "libsql";
import type { MusterClient } from "../src/client/client.ts";
import type { Home } from "../src/home/home.ts";
import type { JobManifest } from "../src/model/schemas/job.ts";
import type { Serve } from "./server.ts";

export const FLAGS = ["--executor-module", fileURLToPath(new URL("kueue-executor.mjs", import.meta.url))];
export const BATCH = 500;
const CLUSTER = "stopwatch";

/** Leaves the home with so many jobs that another user finished, and so many that wait for a paused cluster. */
export async function makePast(
  { home, serve }: { home: Home; serve: Serve },
  { finished, waiting, runMs }: { finished: number; waiting: number; runMs: number },
): Promise<void> {
  await serve(FLAGS, async ({ client, command }) => {
    await addCluster(client, { cpu: 1 });
    const [done] = await client.submit([jobOf("done", 0)]);
    await client.wait(done?.metadata.id ?? "");
    await command("stop");
  });
  multiply(home.database, finished);
  await serve(FLAGS, async ({ client, command }) => {
    await addCluster(client, { cpu: 1, state: "paused" });
    for (let at = 0; at < waiting; at += BATCH) await client.submit(Array(BATCH).fill(jobOf("waits", runMs)));
    await command("stop");
  });
}

export function addCluster(
  client: MusterClient,
  { cpu, nodes = 1, state = "open" }: { cpu: number; nodes?: number; state?: "open" | "paused" },
): Promise<unknown> {
  const spec = { executor: "stopwatch", state, options: { nodes, cpu } };
  return client.apply([{ kind: "Cluster", metadata: { name: CLUSTER }, spec }]);
}

export function jobOf(name: string, runMs: number): JobManifest {
  return { metadata: { name }, spec: { clusters: [CLUSTER], groups: [{ command: ["sleep", `${runMs}`] }] } };
}

/** Copies the one job that really ran, with its task and events. The copies are filed as if one had come every 10 s. */
function multiply(path: string, count: number): void {
  const db = new Libsql(path);
  const copies = `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
  const id = (column: string): string => `replace(${column}, j.id, printf('h%07d', i))`;
  const body = (table: string): string => `replace(${id(`${table}.body`)}, '"owner":"', '"owner":"past-')`;
  const earlier = (column: string): string => `${column} - (${count} - i) * 10000`;
  db.exec(`pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -1000000; begin;
    create temp table j as select * from jobs; create temp table d as select * from job_definitions;
    create temp table t as select * from tasks; create temp table e as select * from events where job is not null;
    ${copies} insert into jobs (arrival, id, name, owner, queue, state, created_at, number, last_number, body)
      select j.arrival + 100 * i, ${id("j.id")}, j.name, 'past-' || j.owner, j.queue, j.state, ${earlier("j.created_at")},
      1 + i, 1 + i, json_set(${body("j")}, '$.arrival', j.arrival + 100 * i, '$.number', 1 + i) from n cross join j;
    update shelves set body = json_object('number', 1 + ${count}) where kind = 'job-number';
    ${copies} insert into job_definitions (job, body) select ${id("d.job")}, d.body from n cross join j cross join d;
    ${copies} insert into tasks (arrival, id, job, state, node, created_at, finished_at, body)
      select t.arrival + 100 * i, ${id("t.id")}, ${id("t.job")}, t.state, t.node, ${earlier("t.created_at")},
      ${earlier("t.finished_at")}, json_set(${body("t")}, '$.arrival', t.arrival + 100 * i) from n cross join j cross join t;
    ${copies} insert into events (id, at, kind, name, job, body)
      select e.id + 100 * i, ${earlier("e.at")}, e.kind, e.name, ${id("e.job")}, e.body from n cross join j cross join e;
    commit`);
  db.close();
}
