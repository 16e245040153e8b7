import type { Parameters } from "../model/sweep/placeholders.ts";
import type { SweepRows } from "../model/sweep/sweep.ts";
import { type AuditFilter, type AuditRecord, scanAudit } from "./audit.ts";
import { type EventFilter, scanEventKeys, scanEvents } from "./event-queries.ts";
import { FileIndex } from "./files.ts";
import { type GpuUsePage, type GpuUseRange, readGpuUse } from "./gpu-use.ts";
import { type JobFilter, scanJobKeys, scanJobs } from "./job-queries.ts";
import { type Detail, type FoundJob, fillOutline, jobsIn, selectJobs } from "./job-rows.ts";
import { type MeasuredPiece, readMeasurements } from "./measurements.ts";
import type { ProgramPart } from "./outlines.ts";
import { scanOwners } from "./owners.ts";
import { OWN_PACE, rowsOf, type Source } from "./pace.ts";
import type { EventRecord, JobRecord, ReceiptRecord, StoredJob, TaskRecord } from "./records.ts";
import { collect } from "./scan.ts";
import { readSweepRows, sweepParameters } from "./sweep-rows.ts";
import { batches, bodyOf, type Database } from "./tables.ts";
import { readLastAttempt, readTasksById, scanTaskKeys, scanTasks, type TaskFilter } from "./task-queries.ts";
import { type AllocatedTime, allocatedTimes, type UsageRange } from "./task-usage.ts";

export type JobOwner = Pick<JobRecord, "id" | "owner" | "queue">;

/** Every question that is asked of what has been stored. A method that scans reads no further than its caller does. */
export class History {
  readonly files: FileIndex;
  readonly #source: Source;

  constructor(
    private readonly db: Database,
    pace = OWN_PACE,
  ) {
    this.files = new FileIndex(db);
    this.#source = { db, pace };
  }

  allocatedTimes(range: UsageRange): AsyncIterable<AllocatedTime[]> {
    return allocatedTimes(this.#source, range);
  }

  gpuUse(range: GpuUseRange): Promise<GpuUsePage> {
    return readGpuUse(this.db, range);
  }

  /** Returns the jobs that exist, in the order of `ids`. */
  async jobsById(ids: readonly string[], detail: Detail = "whole"): Promise<FoundJob[]> {
    const found = new Map<string, FoundJob>();
    for (const batch of batches(ids)) {
      const rows = await rowsOf(this.#source, selectJobs(this.db.selectFrom("jobs").where("id", "in", batch), detail));
      for (const job of await collect(jobsIn(this.#source, rows, detail))) found.set(job.record.id, job);
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  /** Whose the jobs are, of at most a batch of those that exist. */
  async ownersOf(ids: readonly string[]): Promise<JobOwner[]> {
    if (ids.length === 0) return [];
    return rowsOf(this.#source, this.db.selectFrom("jobs").select(["id", "owner", "queue"]).where("id", "in", ids));
  }

  /** Yields the names that own a job, after the cursor. */
  scanOwners(cursor?: string): AsyncIterable<string[]> {
    return scanOwners(this.#source, cursor);
  }

  async hasJob(id: string): Promise<boolean> {
    return (await this.ownersOf([id])).length > 0;
  }

  /** Yields the matching jobs, newest first. */
  scanJobs(filter: JobFilter, detail: Detail): AsyncIterable<FoundJob[]> {
    return scanJobs(this.#source, filter, detail);
  }

  jobs(filter: JobFilter, detail: Detail = "whole"): Promise<FoundJob[]> {
    return collect(this.scanJobs(filter, detail));
  }

  /** Gives a job that may be an outline all of its definition, or these parts of it. */
  fill(job: FoundJob, wanted: "whole" | readonly ProgramPart[]): Promise<StoredJob> {
    return fillOutline(this.#source, job, wanted);
  }

  /** The lines and rows of a job, if it is a sweep that has any. */
  async rowsOf(job: StoredJob): Promise<SweepRows | undefined> {
    return job.rows ?? readSweepRows(this.#source, job);
  }

  /** Returns a function that gives the parameters of a sweep's task. */
  parametersOf(job: StoredJob): (index: number) => Promise<Parameters> {
    return sweepParameters(this.#source, job);
  }

  /** The ids of jobs whose `after` names one of these. */
  async dependents(ids: readonly string[], limit: number): Promise<string[]> {
    const query = this.db.selectFrom("job_dependencies").select("job").where("awaited", "in", ids).limit(limit);
    return (await rowsOf(this.#source, query)).map(({ job }) => job);
  }

  measurements(job: string, group: string): Promise<MeasuredPiece[]> {
    return readMeasurements(this.#source, job, group);
  }

  /** Returns the tasks that exist, oldest first. */
  tasksById(ids: readonly string[]): Promise<TaskRecord[]> {
    return readTasksById(this.#source, ids);
  }

  /** The last attempt of a task that has had a record. */
  lastAttempt(job: string, task: string): Promise<TaskRecord | undefined> {
    return readLastAttempt(this.#source, job, task);
  }

  /** Yields the matching tasks, oldest first. */
  scanTasks(filter: TaskFilter): AsyncIterable<TaskRecord[]> {
    return scanTasks(this.#source, filter);
  }

  tasks(filter: TaskFilter): Promise<TaskRecord[]> {
    return collect(this.scanTasks(filter));
  }

  /** Every attempt of every task of a job, without holding them all in memory. */
  async *tasksOf(
    { id: job, continues }: Pick<JobRecord, "id" | "continues">,
    states?: readonly string[],
  ): AsyncGenerator<TaskRecord> {
    for await (const batch of this.scanTasks({ job, continues, states, limit: Number.POSITIVE_INFINITY })) yield* batch;
  }

  scanEvents(filter: EventFilter, order: "asc" | "desc"): AsyncIterable<EventRecord[]> {
    return scanEvents(this.#source, filter, order);
  }

  events(filter: EventFilter, order: "asc" | "desc"): Promise<EventRecord[]> {
    return collect(this.scanEvents(filter, order));
  }

  // These three yield only the cursors of what matches, to count a list.

  jobKeys(filter: JobFilter): AsyncIterable<number[]> {
    return scanJobKeys(this.#source, filter);
  }

  taskKeys(filter: TaskFilter): AsyncIterable<number[]> {
    return scanTaskKeys(this.#source, filter);
  }

  eventKeys(filter: EventFilter): AsyncIterable<number[]> {
    return scanEventKeys(this.#source, filter);
  }

  /** Yields the matching audit entries, newest first. */
  scanAudit(filter: AuditFilter): AsyncIterable<AuditRecord[]> {
    return scanAudit(this.#source, filter);
  }

  audit(filter: AuditFilter): Promise<AuditRecord[]> {
    return collect(this.scanAudit(filter));
  }

  async receipt(owner: string, key: string): Promise<ReceiptRecord | undefined> {
    const query = this.db.selectFrom("receipts").select("body").where("owner", "=", owner).where("key", "=", key);
    const [row] = await rowsOf(this.#source, query);
    return row && bodyOf<ReceiptRecord>(row);
  }
}
