import type { Account } from "./queues/account.ts";
import { learn } from "./queues/responsive.ts";
import type { Hold, Resident, Terms } from "./types.ts";

/** A hold, in time. */
export interface Run {
  readonly hold: Hold;
  readonly job: RunningJob;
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
  readonly runs: Set<Run>;
}

export function jobOf({ job, partOf = job }: Pick<Terms, "job" | "partOf">): string {
  return partOf;
}

/** The jobs that hold room. */
export class Running {
  readonly jobs = new Map<string, RunningJob>();
  readonly runs = new Map<Resident, Run>();
  readonly leaving = new Set<Run>();
  /** Gangs that have more tasks than they need. */
  readonly stretched = new Set<RunningJob>();

  /** For each job that has evicted others: how often it has been evicted since. A task that runs to its end clears it. */
  readonly reversals = new Map<string, number>();

  add(hold: Hold, terms: Terms, account: Account, startedMs: number): Run {
    const job = this.jobs.get(jobOf(terms)) ?? this.#begin(terms, account);
    const run = { hold, job, startedMs, endMs: startedMs + (job.terms.timeLimitMs ?? Infinity), isLeaving: false };
    job.runs.add(run);
    this.runs.set(hold, run);
    job.account.charge(hold.shape.resources, 1);
    this.#checkSize(job);
    return run;
  }

  remove(run: Run, nowMs: number): void {
    const { job, hold } = run;
    const { account, terms } = job;
    job.runs.delete(run);
    this.runs.delete(hold);
    this.leaving.delete(run);
    account.charge(hold.shape.resources, -1);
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
  amend(terms: Terms): Run[] {
    const job = this.jobs.get(jobOf(terms));
    if (!job) return [];
    const isRetimed = job.terms.timeLimitMs !== terms.timeLimitMs;
    countPriority(job, -1);
    job.terms = terms;
    countPriority(job, 1);
    const changed = isRetimed ? [...job.runs].filter(({ isLeaving }) => !isLeaving) : [];
    for (const run of changed) run.endMs = run.startedMs + (terms.timeLimitMs ?? Infinity);
    return changed;
  }

  markLeaving(run: Run, nowMs: number): void {
    if (run.isLeaving) return;
    run.isLeaving = true;
    run.endMs = nowMs + (run.job.terms.gracePeriodMs ?? 0);
    this.leaving.add(run);
  }

  #begin(terms: Terms, account: Account): RunningJob {
    const job = { id: jobOf(terms), terms, account, runs: new Set<Run>() };
    this.jobs.set(job.id, job);
    for (const meter of account.meters) meter.jobs.add(job);
    countPriority(job, 1);
    return job;
  }

  #checkSize(job: RunningJob): void {
    const { minimums, isElastic } = job.terms;
    if (isElastic && job.runs.size > (minimums ?? []).reduce((sum, count) => sum + count, 0)) this.stretched.add(job);
    else this.stretched.delete(job);
  }
}

function countPriority({ account: { queue }, terms: { priority } }: RunningJob, change: 1 | -1): void {
  const count = (queue.priorities.get(priority) ?? 0) + change;
  if (count > 0) queue.priorities.set(priority, count);
  else queue.priorities.delete(priority);
}
