// Shows tasks that have no record: those of a sweep that have not been placed, and any that were cancelled before that.

import { type IndexRange, includes, merged, startingAt } from "../../model/indexes.ts";
import { TaskNumbers } from "../../model/job-numbers.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { TaskState } from "../../model/lifecycles/task.ts";
import { isSweep } from "../../model/sweep/sweep.ts";
import type { History } from "../../store/history.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import { type Jobs, stateOfUnmade, unmadeIndexes } from "../jobs/index.ts";

const CANCELLED = { state: "Killed", reason: "Cancelled" } as const;

/** Where a listing of such tasks goes on. */
export interface UnmadeCursor {
  /** The first index that waited when the listing began. Tasks that are placed meanwhile are still listed, once. */
  readonly waitingFrom: number;
  readonly group: number;
  readonly index: number;
}

/** A plain array's waiting tasks differ only in their numbers, and so stay a count. */
function listsWaiting({ definition: { spec } }: StoredJob): boolean {
  return spec.indexes !== undefined || isSweep(spec);
}

type StoredJobDeps = { readonly history: History; readonly jobs: Jobs };

/** As much of a job as its tasks are shown from, and as it was stored. A live sweep's rows need not be read again. */
export async function storedJob({ history, jobs }: StoredJobDeps, id: string): Promise<StoredJob | undefined> {
  const [job] = await history.jobsById([id], "outline");
  return job && { ...job, rows: jobs.get(id)?.rows };
}

export function hasUnmadeTasks(job: StoredJob): boolean {
  return listsWaiting(job) || job.definition.cancelled !== undefined;
}

/** `listed` are the records that were read after the job was, and may be of tasks that it still counts as waiting. */
export function firstCursor(job: StoredJob, listed: readonly TaskRecord[]): UnmadeCursor {
  const waiting = listsWaiting(job) ? unmadeIndexes(job, 0) : [];
  const first = waiting[0]?.[0] ?? Number.MAX_SAFE_INTEGER;
  const overtaken = listed.filter(
    (task) => task.job === job.record.id && task.index >= first && includes(waiting, task.index),
  );
  return { waitingFrom: overtaken.reduce((from, { index }) => Math.max(from, index + 1), first), group: 0, index: 0 };
}

/** Yields the places of tasks in order of group and index, each with the cursor of the one after it. */
export function* unmadePlaces(
  job: StoredJob,
  cursor: UnmadeCursor,
  states?: readonly string[],
): Generator<{ group: number; index: number; isCancelled: boolean; next: UnmadeCursor }> {
  const { definition } = job;
  const ifWanted = (state: TaskState, set: readonly IndexRange[] = []): readonly IndexRange[] =>
    (states?.includes(state) ?? true) ? set : [];
  for (let { group } = cursor; group < definition.spec.groups.length; group++) {
    const least = group === cursor.group ? cursor.index : 0;
    const cancelled = startingAt(ifWanted("Killed", definition.cancelled?.[group]), least);
    const waiting = ifWanted(waitingStateOf(job), listsWaiting(job) ? unmadeIndexes(job, 0, cursor.waitingFrom) : []);
    let range = 0;
    for (const [first, last] of merged([...cancelled, ...startingAt(waiting, least)])) {
      for (let index = first; index <= last; index++) {
        if (index > (cancelled[range]?.[1] ?? Infinity)) range++;
        const isCancelled = index >= (cancelled[range]?.[0] ?? Infinity);
        yield { group, index, isCancelled, next: { ...cursor, group, index: index + 1 } };
      }
    }
  }
}

/** Yields the tasks at those places. */
export async function* unmadeTasks(
  history: History,
  job: StoredJob,
  cursor: UnmadeCursor,
  states?: readonly string[],
): AsyncGenerator<{ task: TaskRecord; next: UnmadeCursor }, undefined> {
  const { spec } = job.definition;
  const numbers = new TaskNumbers(job.record.number, spec);
  const parametersOf = isSweep(spec) ? history.parametersOf(job) : undefined;
  for (const { group, index, isCancelled, next } of unmadePlaces(job, cursor, states)) {
    const status = isCancelled ? CANCELLED : waitingStatus(job, waitingStateOf(job));
    const own = { number: numbers.numberOf(index), parameters: await parametersOf?.(index) };
    yield { task: { ...blankTask(job, spec.groups[group]?.name ?? "", index), ...status, ...own }, next };
  }
}

/** The task that would have this id, if it has no record yet. */
export async function unmadeTask(deps: StoredJobDeps, id: string): Promise<TaskRecord | undefined> {
  const [, jobId = "", name, index] = /^([^-]+)-(.+)-(\d{1,9})-\d+$/.exec(id) ?? [];
  const job = await storedJob(deps, jobId);
  if (!job || !hasUnmadeTasks(job)) return undefined;
  const group = job.definition.spec.groups.findIndex((each) => each.name === name);
  const cursor = { ...firstCursor(job, []), group, index: Number(index) };
  const { value: found } = await unmadeTasks(deps.history, job, cursor).next();
  return found?.task.id === id ? found.task : undefined;
}

/** The task of this index in a job of one group, if it has no record yet. That may be one which no listing shows. */
export async function unmadeTaskAt(history: History, job: StoredJob, index: number): Promise<TaskRecord | undefined> {
  const { spec, cancelled } = job.definition;
  const isCancelled = includes(cancelled?.[0] ?? [], index);
  if (!isCancelled && !includes(unmadeIndexes(job, 0), index)) return undefined;
  return {
    ...blankTask(job, spec.groups[0]?.name ?? "", index),
    ...(isCancelled ? CANCELLED : waitingStatus(job, waitingStateOf(job))),
    number: new TaskNumbers(job.record.number, spec).numberOf(index),
    parameters: isSweep(spec) ? await history.parametersOf(job)(index) : undefined,
  };
}

function waitingStateOf({ record: { state } }: StoredJob): TaskState {
  return jobLifecycle.isFinal(state) && state !== "Rejected" ? "Killed" : stateOfUnmade(state);
}

function waitingStatus({ record }: StoredJob, state: TaskState): Pick<TaskRecord, "state" | "reason"> {
  if (state === "Killed") return { state, reason: "NeverStarted" };
  return { state, reason: record.heldBy === undefined ? undefined : "Held" };
}

function blankTask({ record }: StoredJob, group: string, index: number): Omit<TaskRecord, "state"> {
  const { id: job, arrival, createdAtMs, attemptFloor = 1 } = record;
  const attempt = Math.max(record.attempt, attemptFloor);
  return {
    id: `${job}-${group}-${index}-${attempt}`,
    arrival,
    job,
    group,
    index,
    attempt,
    createdAtMs,
    retriesSpent: 0,
  };
}
