// What metrics and the usage report cost a server.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { sql } from "kysely";
import { Metrics } from "../src/api/metrics/metrics.ts";
import { Control } from "../src/control/control.ts";
import { ExecutorRegistry } from "../src/executors/registry.ts";
import { systemClock } from "../src/runtime/clock.ts";
import { createLog } from "../src/server/log.ts";
import { openSqlite } from "../src/store/sqlite.ts";
import { Store } from "../src/store/store.ts";
import type { Database } from "../src/store/tables.ts";
import { ADA, job, Rig } from "../test/control/rig.ts";
import { type Benchmark, type Figures, seconds } from "./measure.ts";

const JOBS = 2000;
const AT_ONCE = 50;
const TASKS = 1_000_000;

export const meteredLoop: Benchmark = {
  title: `${JOBS.toLocaleString("en")} jobs through the control loop, with a simulated cluster and no disk`,
  contenders: { "with metrics": () => runJobs(new Metrics()), without: () => runJobs() },
};

export const usageReport: Benchmark = {
  title: `the usage of ${TASKS.toLocaleString("en")} ended tasks, of 100 users in 20 queues, on SQLite`,
  contenders: {
    "the report": () => withTasks((control) => control.insights.usage(ADA, { since: "30d" })),
    "one SQL statement": () =>
      withTasks((_, db) => sql`select sum(to_at - from_at) from task_usage group by queue, owner, body`.execute(db)),
  },
};

async function runJobs(metrics?: Metrics): Promise<Figures> {
  const rig = new Rig();
  rig.meters = metrics?.meters;
  await rig.restart();
  const cluster = await rig.addCluster("east", [AT_ONCE]);
  let before = process.cpuUsage();
  // As many again come first, so that the code has been compiled.
  for (let done = -JOBS; done < JOBS; done += AT_ONCE) {
    if (done === 0) before = process.cpuUsage();
    await rig.submitAll(Array.from({ length: AT_ONCE }, () => job("work")));
    await rig.finish("work");
    cluster.runs.clear();
  }
  const { user, system } = process.cpuUsage(before);
  await rig.database.destroy();
  return { "CPU µs a job": (user + system) / JOBS };
}

async function withTasks(ask: (control: Control, db: Database) => Promise<unknown>): Promise<Figures> {
  const folder = mkdtempSync(join(tmpdir(), "muster-usage-"));
  const db = openSqlite(join(folder, "muster.db"));
  const store = await Store.open(db);
  await sql`
    insert into task_usage (id, queue, owner, from_at, to_at, body) with recursive n(id) as (select 1 union all select id + 1 from n where id < ${TASKS})
    select id, 'queue-' || (id % 20), 'user-' || (id % 100), ${Date.now()} - id * 1000, ${Date.now()} - id * 999,
      '{"cpu":' || (1 + id % 7) || ',"memory":17179869184,"gpu":1,"gpu/h100":1}' from n`.execute(db);
  await db
    .insertInto("events")
    .values({ id: TASKS, at: Date.now(), kind: "Queue", name: "last", body: "{}" })
    .execute();
  const settings = { clock: systemClock, log: createLog("warn"), dataDir: () => folder, firstClusters: [] };
  const control = await Control.start({ store, executors: new ExecutorRegistry([]), ...settings });
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const tick = () => new Promise((resolve) => setTimeout(resolve, 5));
  delay.enable();
  await tick();
  const s = await seconds(() => ask(control, db));
  await tick();
  delay.disable();
  await control.close();
  await db.destroy();
  rmSync(folder, { recursive: true });
  return { s, "ms that the server is held, at most": delay.max / 1e6 };
}
