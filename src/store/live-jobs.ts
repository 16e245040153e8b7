// Reads the jobs that have not ended, a page at a time, so that neither the event loop nor memory is taken up by it.

import { sql } from "kysely";
import { JOB_STATES, jobLifecycle } from "../model/lifecycles/job.ts";
import { bodyIfAtMost, readLong } from "./job-rows.ts";
import { OWN_PACE, type Source } from "./pace.ts";
import type { JobDefinition, JobRecord, StoredJob, TaskRecord } from "./records.ts";
import { attachTexts } from "./shared-texts.ts";
import { readSweepRows } from "./sweep-rows.ts";
import { bodyOf, type Database } from "./tables.ts";

const PAGE = 1000;
/** A longer definition is read by itself. */
const PAGED_BYTES = 32 * 1024;

export interface LiveRecords extends StoredJob {
  readonly tasks: readonly TaskRecord[];
}

const NO_TASKS: readonly TaskRecord[] = [];

/** Returns the jobs oldest first. Nothing may write to the database meanwhile. */
export async function readLiveJobs(db: Database): Promise<LiveRecords[]> {
  const source = { db, pace: OWN_PACE };
  const tasks = await readLiveTasks(db);
  const definition = sql<string | null>`(select ${bodyIfAtMost(PAGED_BYTES)} from job_definitions where job = jobs.id)`;
  const all = db.selectFrom("jobs").select(["body", definition.as("definition")]);
  const jobs: LiveRecords[] = [];
  const states = JOB_STATES.filter((each) => !jobLifecycle.isFinal(each));
  const live = await db.selectFrom("jobs").select("arrival").where("state", "in", states).execute();
  for await (const page of pagesOf(live, (keys) => all.where("arrival", "in", keys).orderBy("arrival").execute())) {
    const read: LiveRecords[] = [];
    for (const row of page) {
      const record = bodyOf<JobRecord>(row);
      const definition: JobDefinition =
        row.definition === null ? await readLongDefinition(source, record.id) : JSON.parse(row.definition);
      const rows = await readSweepRows(source, { record, definition });
      read.push({ record, definition, rows, tasks: tasks.get(record.id) ?? NO_TASKS });
    }
    const definitions = read.map(({ definition }) => definition);
    if (!(await attachTexts(source, definitions))) throw new Error("the database lacks a variable of a live job");
    jobs.push(...read);
  }
  return jobs;
}

async function readLongDefinition(source: Source, job: string): Promise<JobDefinition> {
  const definition = await readLong<JobDefinition>(source, "job_definitions", "body", job);
  await source.pace.pause();
  if (!definition) throw new Error(`the database has only part of job ${job}`);
  return definition;
}

async function readLiveTasks(db: Database): Promise<Map<string, TaskRecord[]>> {
  const byJob = new Map<string, TaskRecord[]>();
  const live = await db.selectFrom("tasks").select("arrival").where("finished_at", "is", null).execute();
  const all = db.selectFrom("tasks").select("body").orderBy("arrival");
  for await (const page of pagesOf(live, (keys) => all.where("arrival", "in", keys).execute())) {
    for (const task of page.map(bodyOf<TaskRecord>)) byJob.get(task.job)?.push(task) ?? byJob.set(task.job, [task]);
  }
  return byJob;
}

/**
 * Reads rows by their keys, oldest first. Asked for the next page of some state, PostgreSQL sorts all that are left for
 * each page, until it has noticed a burst of new jobs. It works on the next page while the last is being read.
 */
async function* pagesOf<Row>(
  wanted: readonly { readonly arrival: number }[],
  read: (keys: number[]) => Promise<Row[]>,
): AsyncGenerator<Row[]> {
  const keys = Float64Array.from(wanted, ({ arrival }) => arrival).sort();
  const readFrom = (at: number): Promise<Row[]> | undefined =>
    at < keys.length ? read([...keys.subarray(at, at + PAGE)]) : undefined;
  for (let at = 0, next = readFrom(at); next; ) {
    const page: Row[] = await next;
    at += PAGE;
    next = readFrom(at);
    // Its failure is thrown when its turn comes.
    next?.catch(() => {});
    await OWN_PACE.pause();
    yield page;
  }
}
