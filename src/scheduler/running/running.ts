import type { NodeInfo } from "../nodes/node.ts";
import type { Account } from "../queues/account.ts";
import type { Meter } from "../queues/meter.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { insertSorted, removeFrom } from "../structures/sorted.ts";
import { vectorOf } from "../structures/vector.ts";
import type { Hold, NodeAllocation, Terms } from "../types.ts";
import { EndTimeIndex, NodeRuns } from "./end-times.ts";
import { compareEnds, jobOf, type RunningJob, type TaskRun } from "./run.ts";

const NO_JOBS: ReadonlySet<RunningJob> = new Set();

/** The jobs that have allocations, indexed by name, by node, by meter and by when their tasks end. */
export class Running {
  readonly jobs = new Map<string, RunningJob>();
  readonly runs = new Map<NodeAllocation, TaskRun>();
  readonly leaving = new Set<TaskRun>();
  /** Gangs that have more tasks than they need. */
  readonly withSurplus = new Set<RunningJob>();

  /**
   * For each job that has evicted others, how often it has been evicted since. A task that runs to its end clears the
   * count.
   */
  readonly reversals = new Map<string, number>();
  readonly #byNode = new WeakMap<NodeInfo, NodeRuns>();
  readonly #byMeter = new WeakMap<Meter, Set<RunningJob>>();
  readonly #endTimes = new Map<string, EndTimeIndex>();

  on(node: NodeInfo): NodeRuns {
    let runs = this.#byNode.get(node);
    if (!runs) {
      runs = new NodeRuns(node, this.endTimesIn(node.cluster));
      this.#byNode.set(node, runs);
    }
    return runs;
  }

  /** Returns the jobs that are charged to a meter, oldest first. */
  jobsUnder(meter: Meter): ReadonlySet<RunningJob> {
    return this.#byMeter.get(meter) ?? NO_JOBS;
  }

  endTimesIn(cluster: string): EndTimeIndex {
    let index = this.#endTimes.get(cluster);
    if (!index) {
      index = new EndTimeIndex();
      this.#endTimes.set(cluster, index);
    }
    return index;
  }

  add(allocation: Hold, node: NodeInfo, terms: Terms, queue: QueueInfo, account: Account, startedMs: number): TaskRun {
    const job = this.jobs.get(jobOf(terms)) ?? this.#begin(terms, queue, account);
    const endMs = startedMs + (job.terms.timeLimitMs ?? Infinity);
    const needs = vectorOf(allocation.shape.resources);
    const run = { allocation, needs, node, job, queue: job.queue, startedMs, endMs, isLeaving: false };
    insertSorted(this.on(node).all, run, compareEnds);
    job.runs.add(run);
    this.runs.set(allocation, run);
    job.account.charge(run.needs, 1);
    this.#checkSize(job);
    return run;
  }

  remove(run: TaskRun, nowMs: number): void {
    const { job, allocation } = run;
    const { account, terms } = job;
    removeFrom(this.on(run.node).all, run);
    job.runs.delete(run);
    this.runs.delete(allocation);
    if (run.isLeaving) this.leaving.delete(run);
    account.charge(run.needs, -1);
    this.#checkSize(job);
    if (!run.isLeaving && (job.runs.size === 0 || !terms.minimums))
      job.queue.learn(account, nowMs - run.startedMs, terms.timeLimitMs);
    if (!run.isLeaving) this.reversals.delete(job.id);
    if (job.runs.size > 0) return;
    this.jobs.delete(job.id);
    for (const meter of account.meters) {
      this.#byMeter.get(meter)?.delete(job);
      meter.runningJobs--;
    }
    countPriority(job, -1);
  }

  /** Replaces a running job's terms. Returns the runs whose end has changed. */
  amend(terms: Terms): TaskRun[] {
    const job = this.jobs.get(jobOf(terms));
    if (!job) return [];
    const isRetimed = job.terms.timeLimitMs !== terms.timeLimitMs;
    countPriority(job, -1);
    job.terms = terms;
    countPriority(job, 1);
    const changed = isRetimed ? [...job.runs].filter(({ isLeaving }) => !isLeaving) : [];
    for (const run of changed) this.#setEnd(run, run.startedMs + (terms.timeLimitMs ?? Infinity));
    return changed;
  }

  markLeaving(run: TaskRun, nowMs: number): void {
    if (run.isLeaving) return;
    run.isLeaving = true;
    this.#setEnd(run, nowMs + (run.job.terms.gracePeriodMs ?? 0));
    this.leaving.add(run);
  }

  #begin(terms: Terms, queue: QueueInfo, account: Account): RunningJob {
    const job = { id: jobOf(terms), terms, queue, account, runs: new Set<TaskRun>() };
    this.jobs.set(job.id, job);
    for (const meter of account.meters) {
      this.#byMeter.get(meter)?.add(job) ?? this.#byMeter.set(meter, new Set([job]));
      meter.runningJobs++;
    }
    countPriority(job, 1);
    return job;
  }

  #setEnd(run: TaskRun, endMs: number): void {
    const { all } = this.on(run.node);
    removeFrom(all, run);
    run.endMs = endMs;
    insertSorted(all, run, compareEnds);
  }

  #checkSize(job: RunningJob): void {
    const { minimums, isElastic } = job.terms;
    if (isElastic && job.runs.size > (minimums ?? []).reduce((sum, count) => sum + count, 0)) this.withSurplus.add(job);
    else if (this.withSurplus.size > 0) this.withSurplus.delete(job);
  }
}

function countPriority({ queue, terms: { priority } }: RunningJob, change: 1 | -1): void {
  const count = (queue.priorities.get(priority) ?? 0) + change;
  if (count > 0) queue.priorities.set(priority, count);
  else queue.priorities.delete(priority);
}
