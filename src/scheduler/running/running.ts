import type { NodeInfo } from "../nodes/node.ts";
import type { Account } from "../queues/account.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { learn } from "../queues/run-times.ts";
import { insertSorted, order, removeFrom } from "../structures/sorted.ts";
import { type Vector, vectorOf } from "../structures/vector.ts";
import type { Hold, NodeAllocation, Terms } from "../types.ts";

/** A hold, in time. */
export interface TaskRun {
  readonly allocation: Hold;
  readonly needs: Vector;
  readonly node: NodeInfo;
  readonly job: RunningJob;
  /** Its job's, at hand: a search for victims passes over very many. */
  readonly queue: QueueInfo;
  readonly startedMs: number;
  /** By when it will have ended. Infinite if that is not known. */
  endMs: number;
  /** It has been told to stop. */
  isLeaving: boolean;
}

export interface RunningJob {
  readonly id: string;
  terms: Terms;
  readonly account: Account;
  /** Oldest first. */
  readonly runs: Set<TaskRun>;
}

export function jobOf({ job, partOf = job }: Pick<Terms, "job" | "partOf">): string {
  return partOf;
}

/** Whether the run can be counted on to end, even if nobody knows when. */
export function willEnd({ endMs, job }: TaskRun): boolean {
  return endMs < Number.POSITIVE_INFINITY || !job.terms.endless;
}

/** Those that will end some day, soonest first. */
export function runsEndingOn({ runs }: NodeInfo): readonly TaskRun[] {
  return runs[runs.length - 1]?.endMs === Number.POSITIVE_INFINITY ? runs.filter(willEnd) : runs;
}

/** Of runs with no known end, the oldest is guessed to end first. */
export function compareEnds(a: TaskRun, b: TaskRun): number {
  return order(a.endMs, b.endMs) || order(a.startedMs, b.startedMs);
}

/** The jobs that hold room. */
export class Running {
  readonly jobs = new Map<string, RunningJob>();
  readonly runs = new Map<NodeAllocation, TaskRun>();
  readonly leaving = new Set<TaskRun>();
  /** Gangs that have more tasks than they need. */
  readonly withSurplus = new Set<RunningJob>();

  /** For each job that has evicted others: how often it has been evicted since. A task that runs to its end clears it. */
  readonly reversals = new Map<string, number>();

  add(allocation: Hold, node: NodeInfo, terms: Terms, account: Account, startedMs: number): TaskRun {
    const job = this.jobs.get(jobOf(terms)) ?? this.#begin(terms, account);
    const endMs = startedMs + (job.terms.timeLimitMs ?? Infinity);
    const needs = vectorOf(allocation.shape.resources);
    const run = { allocation, needs, node, job, queue: job.account.queue, startedMs, endMs, isLeaving: false };
    enter(run);
    job.runs.add(run);
    this.runs.set(allocation, run);
    job.account.charge(run.needs, 1);
    this.#checkSize(job);
    return run;
  }

  remove(run: TaskRun, nowMs: number): void {
    const { job, allocation } = run;
    const { account, terms } = job;
    exit(run);
    job.runs.delete(run);
    this.runs.delete(allocation);
    if (run.isLeaving) this.leaving.delete(run);
    account.charge(run.needs, -1);
    this.#checkSize(job);
    if (!run.isLeaving && (job.runs.size === 0 || !terms.minimums))
      learn(account, nowMs - run.startedMs, terms.timeLimitMs);
    if (!run.isLeaving) this.reversals.delete(job.id);
    if (job.runs.size > 0) return;
    this.jobs.delete(job.id);
    for (const meter of account.meters) meter.jobs.delete(job);
    countPriority(job, -1);
  }

  /** Gives the runs whose end has changed. */
  amend(terms: Terms): TaskRun[] {
    const job = this.jobs.get(jobOf(terms));
    if (!job) return [];
    const isRetimed = job.terms.timeLimitMs !== terms.timeLimitMs;
    countPriority(job, -1);
    job.terms = terms;
    countPriority(job, 1);
    const changed = isRetimed ? [...job.runs].filter(({ isLeaving }) => !isLeaving) : [];
    for (const run of changed) setEnd(run, run.startedMs + (terms.timeLimitMs ?? Infinity));
    return changed;
  }

  markLeaving(run: TaskRun, nowMs: number): void {
    if (run.isLeaving) return;
    run.isLeaving = true;
    setEnd(run, nowMs + (run.job.terms.gracePeriodMs ?? 0));
    this.leaving.add(run);
  }

  #begin(terms: Terms, account: Account): RunningJob {
    const job = { id: jobOf(terms), terms, account, runs: new Set<TaskRun>() };
    this.jobs.set(job.id, job);
    for (const meter of account.meters) meter.jobs.add(job);
    countPriority(job, 1);
    return job;
  }

  #checkSize(job: RunningJob): void {
    const { minimums, isElastic } = job.terms;
    if (isElastic && job.runs.size > (minimums ?? []).reduce((sum, count) => sum + count, 0)) this.withSurplus.add(job);
    else if (this.withSurplus.size > 0) this.withSurplus.delete(job);
  }
}

function enter(run: TaskRun): void {
  insertSorted(run.node.runs, run, compareEnds);
}

function exit(run: TaskRun): void {
  removeFrom(run.node.runs, run);
}

function setEnd(run: TaskRun, endMs: number): void {
  exit(run);
  run.endMs = endMs;
  enter(run);
}

function countPriority({ account: { queue }, terms: { priority } }: RunningJob, change: 1 | -1): void {
  const count = (queue.priorities.get(priority) ?? 0) + change;
  if (count > 0) queue.priorities.set(priority, count);
  else queue.priorities.delete(priority);
}
