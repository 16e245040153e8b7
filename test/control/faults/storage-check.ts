// Checks that a commit leaves the database equal to memory, as memory was when the commit was prepared. A change that
// is not marked for saving fails this at the next commit, long before a crash would happen to show it.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { CompiledQuery } from "kysely";
import type { Control } from "../../../src/control/control.ts";
import { JOB_STATES, jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import { TASK_STATES, taskLifecycle } from "../../../src/model/lifecycles/task.ts";
import type { Database } from "../../../src/store/tables.ts";
import { liveRecords } from "./live-records.ts";

/** Each record as JSON, by its kind and name. */
export type Records = Map<string, string>;

const quoted = (words: readonly string[]) => words.map((word) => `'${word}'`).join(", ");
const IS_LIVE_JOB = `(state in (${quoted(JOB_STATES.filter((state) => !jobLifecycle.isFinal(state)))})
  or id in (select value from json_each(?1)))`;

/** It gives one value, since the driver spends far longer on a row than SQLite does. JSON has no raw tab or newline. */
const STORED = `select group_concat(key || char(9) || body, char(10)) as records from (
  select 'job ' || id as key, body from jobs where ${IS_LIVE_JOB}
  union all select 'definition ' || job, body from job_definitions where job in (select id from jobs where ${IS_LIVE_JOB})
  union all select 'task ' || id, body from tasks
    where state in (${quoted(TASK_STATES.filter((state) => !taskLifecycle.isFinal(state)))})
  union all select 'queue ' || name, body from queues
  union all select 'cluster ' || name, body from clusters
  union all select kind || ' ' || name, body from shelves
    where kind in ('declared', 'swarms', 'swarm-sites', 'swarm-members'))`;

export function snapshotMemory(control: Control): Records {
  const live = liveRecords(control);
  const records: Records = new Map();
  const add = (kind: string, name: string, record: object) => records.set(`${kind} ${name}`, JSON.stringify(record));
  for (const { record, definition } of live.jobs) {
    add("job", record.id, record);
    add("definition", record.id, definition);
  }
  for (const record of live.tasks) add("task", record.id, record);
  for (const record of live.queues) add("queue", record.name, record);
  for (const record of live.clusters) add("cluster", record.name, record);
  for (const record of live.declared) add("declared", record.id, record);
  for (const record of live.swarms) add("swarms", record.id, record);
  for (const record of live.sites) add("swarm-sites", record.id, record);
  for (const { id, record } of live.members) add("swarm-members", id, record);
  return records;
}

export async function checkStorage(database: Database, memory: Records): Promise<void> {
  const jobs = [...memory.keys()].flatMap((key) => (key.startsWith("job ") ? key.slice("job ".length) : []));
  const { rows } = await database.executeQuery(CompiledQuery.raw(STORED, [JSON.stringify(jobs)]));
  const stored: Records = new Map(rows[0].records?.split("\n").map((line) => line.split("\t")));
  for (const key of stored.keys()) assert(memory.has(key), `${key} is stored, and is not in memory`);
  for (const [key, record] of memory) {
    if (stored.get(key) === record) continue;
    assert(stored.has(key), `${key} is in memory, and is not stored`);
    const unsaved = differences(JSON.parse(record), JSON.parse(stored.get(key)));
    assert(unsaved.length === 0, `${key} was changed and not saved: ${JSON.stringify(unsaved)}`);
  }
}

function differences(memory: object, stored: object): object[] {
  return Object.keys({ ...memory, ...stored })
    .filter((field) => !isDeepStrictEqual(memory[field], stored[field]))
    .map((field) => ({ field, memory: memory[field], stored: stored[field] }));
}
