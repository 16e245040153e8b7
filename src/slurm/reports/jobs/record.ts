// The one view of Muster's work in Slurm's terms. Every report is written from it.

import { type IndexRange, includes, merged, shared, sizeOf, without } from "../../../model/indexes.ts";
import type { Task } from "../../../model/schemas/task.ts";
import { groupBy } from "../group-by.ts";
import { hasEnded, type Standing, standingOfDropped, standingOfElement, standingOfJob, waiting } from "./states.ts";
import type { Terms } from "./terms.ts";

/** A job, an element of an array, or all of an array's elements that have not started. */
export interface JobRecord extends Standing {
  readonly terms: Terms;
  /** Of an element. */
  readonly index?: number;
  /** Of the elements that are folded into one record. */
  readonly indexes?: readonly IndexRange[];
  /** One for each of its nodes, if it has started. The first runs the script. */
  readonly tasks: readonly Task[];
  readonly restarts: number;
  readonly startMs?: number;
  readonly endMs?: number;
  readonly exitCode?: number;
  readonly cancelledBy?: string;
}

/** `attempts` come oldest first. `isWhole` says that those which have ended were read too. */
export function recordsOf(terms: Terms, attempts: readonly Task[], isWhole: boolean): JobRecord[] {
  const lastAttempts = [...new Map(attempts.map((task) => [task.metadata.name, task])).values()];
  return terms.indexes ? recordsOfArray(terms, lastAttempts, isWhole) : [recordOfJob(terms, lastAttempts)];
}

function recordOfJob(terms: Terms, lastAttempts: readonly Task[]): JobRecord {
  const { status } = terms.job;
  const present = lastAttempts.filter((task) => task.status.attempt >= status.attempt);
  const standing = standingOfJob(terms.job, present);
  const record = { ...standing, terms, tasks: [], restarts: Math.max(status.attempt - 1, 0) };
  if (standing.state === "PENDING" || standing.state === "SUSPENDED") return record;
  return {
    ...record,
    tasks: present.filter(hasStarted).sort((a, b) => a.metadata.index - b.metadata.index),
    // The job's own time is that of its first attempt.
    startMs: firstStart(present) ?? (record.restarts > 0 && hasEnded(standing) ? undefined : msOf(status.startedAt)),
    endMs: msOf(status.finishedAt),
    exitCode: status.exitCode,
    cancelledBy: cancellerIn(status.message),
  };
}

function recordsOfArray(terms: Terms, lastAttempts: readonly Task[], isWhole: boolean): JobRecord[] {
  const { job } = terms;
  const records: JobRecord[] = [];
  const [known, stillWaiting, dropped]: [IndexRange[], IndexRange[], IndexRange[]] = [[], [], []];
  for (const task of lastAttempts) {
    const range: IndexRange = [task.metadata.index, task.metadata.index];
    const record = recordOfElement(terms, task);
    known.push(range);
    if (task.status.node !== undefined || task.status.attempt > job.status.attempt) records.push(record);
    else (hasEnded(record) ? dropped : stillWaiting).push(range);
  }
  // The job was read before its tasks, so some that it gives as waiting may have started.
  const read = merged(known);
  const folded = (standing: Standing, indexes: readonly IndexRange[], more?: Partial<JobRecord>): JobRecord[] =>
    indexes.length > 0 ? [{ ...standing, terms, indexes: merged(indexes), tasks: [], restarts: 0, ...more }] : [];
  const end = { endMs: msOf(job.status.finishedAt), cancelledBy: cancellerIn(job.status.message) };
  return records.concat(
    folded(waiting(job), stillWaiting.concat(without(terms.waitingIndexes, read))),
    folded(standingOfDropped(job), isWhole ? dropped.concat(without(terms.cancelledIndexes, read)) : [], end),
  );
}

function recordOfElement(terms: Terms, task: Task): JobRecord {
  const { attempt, startedAt, finishedAt, exitCode, message } = task.status;
  return {
    ...standingOfElement(terms.job, task),
    terms,
    index: task.metadata.index,
    tasks: hasStarted(task) ? [task] : [],
    restarts: attempt - 1,
    startMs: msOf(startedAt),
    endMs: msOf(finishedAt),
    exitCode,
    cancelledBy: cancellerIn(message) ?? cancellerIn(terms.job.status.message),
  };
}

/** The attempts that came before a record's own, oldest first. `attempts` are those of its job, or of its element. */
export function earlierRecords(record: JobRecord, attempts: readonly Task[]): JobRecord[] {
  const earlier = attempts.filter((task) => task.status.attempt <= record.restarts && hasStarted(task));
  return [...groupBy(earlier, ({ status }) => status.attempt)].map(([attempt, tasks]) => {
    const states = tasks.map((task) => standingOfElement(record.terms.job, task).state);
    return {
      state: states.find((state) => state === "NODE_FAIL" || state === "PREEMPTED") ?? "REQUEUED",
      reason: "None",
      terms: record.terms,
      index: record.index,
      tasks,
      restarts: attempt - 1,
      startMs: firstStart(tasks),
      endMs: Math.max(...tasks.map(({ status }) => msOf(status.finishedAt) ?? 0)) || undefined,
    };
  });
}

/** The part of a record that is about these indexes. A single one of those that are folded stands by itself. */
export function narrowed(record: JobRecord, wanted: readonly IndexRange[] | undefined): JobRecord[] {
  if (!wanted) return [record];
  if (!record.indexes) return record.index !== undefined && includes(wanted, record.index) ? [record] : [];
  const indexes = shared(record.indexes, wanted);
  if (sizeOf(indexes) > 1) return [{ ...record, indexes }];
  return indexes.map(([index]) => ({ ...record, index, indexes: undefined }));
}

export function* unfolded(records: Iterable<JobRecord>): Generator<JobRecord> {
  for (const record of records) {
    if (!record.indexes) yield record;
    for (const [first, last] of record.indexes ?? []) {
      for (let index = first; index <= last; index++) yield { ...record, index, indexes: undefined };
    }
  }
}

export function indexesOf({ index, indexes = [] }: JobRecord): readonly IndexRange[] {
  return index === undefined ? indexes : [[index, index]];
}

export function nodesOf({ tasks }: JobRecord): string[] {
  return tasks.flatMap(({ status }) => status.node ?? []);
}

/** By job, and then by index, with the folded elements last. */
export function compareIds(a: JobRecord, b: JobRecord): number {
  const place = ({ index }: JobRecord): number => index ?? Number.MAX_SAFE_INTEGER;
  return a.terms.number - b.terms.number || place(a) - place(b);
}

function hasStarted({ status }: Task): boolean {
  return status.startedAt !== undefined;
}

function firstStart(tasks: readonly Task[]): number | undefined {
  const first = tasks.reduce((least, { status }) => Math.min(least, msOf(status.startedAt) ?? Infinity), Infinity);
  return first === Infinity ? undefined : first;
}

function cancellerIn(message = ""): string | undefined {
  return /^cancelled by ([^\s;]+)/.exec(message)?.[1];
}

export function msOf(time: string | undefined): number | undefined {
  return time === undefined ? undefined : Date.parse(time);
}
