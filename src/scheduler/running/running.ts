import { altered } from "../../model/altered.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { Account } from "../queues/account.ts";
import { quotaFor } from "../queues/counting.ts";
import type { Meter } from "../queues/meter.ts";
import { priorityInScope } from "../queues/priority.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { insertSorted, removeFrom } from "../structures/sorted.ts";
import type { Allocation, JobTerms, NodeAllocation } from "../types.ts";
import { EndTimeIndex } from "./end-times.ts";
import { IdleRuns } from "./idle.ts";
import { nodeGroupsOn } from "./node-groups.ts";
import { compareEnds, jobOf, type RunningJob, type RunningTask, willEnd } from "./run.ts";
import { RunHistory } from "./run-history.ts";

/** How long after its grace period a task may still be ending. A kubelet needs some seconds to clean up. */
const OVERDUE_AFTER_MS = 30_000;
const NO_RUNS: readonly RunningTask[] = [];

/** The jobs that have allocations, indexed by name, by node, by meter and by when their tasks end. */
export class Running {
  readonly jobs = new Map<string, RunningJob>();
  readonly runs = new Map<NodeAllocation, RunningTask>();
  /** The runs that have been told to stop, and are not overdue. */
  readonly leaving = new Set<RunningTask>();
  /** No leaving run is overdue before this time. */
  nextOverdueMs = Number.POSITIVE_INFINITY;
  /** Gangs that have more tasks than they need. */
  readonly withSurplus = new Set<RunningJob>();
  readonly idle = new IdleRuns();
  readonly history = new RunHistory();

  /**
   * For each job that has evicted others, how often it has been evicted since. A task that runs to its end clears the
   * count.
   */
  readonly reversals = new Map<string, number>();
  /** The runs of each busy node, by its `runListId`. An idle node gives its id back. */
  readonly #runLists: RunningTask[][] = [];
  readonly #spareListIds: number[] = [];
  readonly #byMeter = new WeakMap<Meter, Set<RunningJob>>();
  readonly #meterSets = new WeakMap<readonly Meter[], Set<RunningJob>[]>();
  readonly #endTimes = new Map<string, EndTimeIndex>();

  /** Returns the node's runs, soonest to end first. A trial placement does not change them. */
  on({ runListId }: NodeInfo): readonly RunningTask[] {
    return runListId === undefined ? NO_RUNS : (this.#runLists[runListId] as RunningTask[]);
  }

  /** Returns those of the node's runs that will end some day, soonest first. */
  endingOn(node: NodeInfo): readonly RunningTask[] {
    const runs = this.on(node);
    return runs[runs.length - 1]?.endMs === Number.POSITIVE_INFINITY ? runs.filter(willEnd) : runs;
  }

  /** Returns the jobs that are charged to a meter, oldest first. */
  jobsUnder(meter: Meter): ReadonlySet<RunningJob> {
    return this.#setOf(meter);
  }

  /** Whether the job has idle tasks, or has lost some. It then may not preempt all that a job like it may. */
  isOrWasIdle(id: string): boolean {
    const job = this.idle.hasAny ? this.jobs.get(id) : undefined;
    return (job !== undefined && this.idle.byJob.has(job)) || this.idle.gaveWay.has(id);
  }

  endTimesIn(cluster: string): EndTimeIndex {
    let index = this.#endTimes.get(cluster);
    if (!index) {
      index = new EndTimeIndex();
      this.#endTimes.set(cluster, index);
    }
    return index;
  }

  add(
    allocation: Allocation,
    node: NodeInfo,
    terms: JobTerms,
    queue: QueueInfo,
    account: Account,
    startedMs: number,
    chosen = allocation.nodeGroups,
  ): RunningTask {
    const job = this.jobs.get(jobOf(terms)) ?? this.#begin(terms, queue, account);
    // After a restart, the grace periods of others' pods are known only once their cluster has been read.
    const { gracePeriodMs = 0 } = terms;
    if (gracePeriodMs > (job.terms.gracePeriodMs ?? 0)) job.terms = altered(job.terms, { gracePeriodMs });
    const endMs = startedMs + (job.terms.timeLimitMs ?? Infinity);
    const nodeGroups = nodeGroupsOn(node, allocation.shape, job, chosen);
    const needs = quotaFor(allocation.shape, nodeGroups, job.queue.countsPods);
    const run = {
      allocation,
      needs,
      nodeGroups,
      node,
      job,
      queue: job.queue,
      startedMs,
      endMs,
      isLeaving: false,
      isOverdue: false,
    };
    this.#enter(run);
    job.runs.add(run);
    this.runs.set(allocation, run);
    job.account.charge(run.needs, 1);
    this.#checkSize(job);
    return run;
  }

  remove(run: RunningTask, nowMs: number): void {
    const { job, allocation } = run;
    const { account, terms } = job;
    this.#exit(run);
    job.runs.delete(run);
    this.runs.delete(allocation);
    if (run.isLeaving) this.leaving.delete(run);
    if (this.idle.hasAny) this.idle.set(run, false);
    account.charge(run.needs, -1);
    this.#checkSize(job);
    if (job.runs.size === 0 || !terms.minimums) this.#learn(run, nowMs - run.startedMs);
    if (!run.isLeaving) this.reversals.delete(job.id);
    if (job.runs.size > 0) return;
    this.jobs.delete(job.id);
    for (const jobs of job.meterSets) jobs.delete(job);
    for (const meter of account.meters) meter.runningJobs--;
    countPriority(job, -1);
  }

  /** Replaces a running job's terms. Returns the runs whose end has changed. */
  amend(terms: JobTerms): RunningTask[] {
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

  /** Charges a run anew, after a change to its node or its queue. Returns whether that made a difference. */
  recharge(run: RunningTask): boolean {
    const { job, node, needs, allocation } = run;
    job.account.charge(needs, -1);
    run.nodeGroups = nodeGroupsOn(node, allocation.shape, job, run.nodeGroups);
    run.needs = quotaFor(allocation.shape, run.nodeGroups, job.queue.countsPods);
    job.account.charge(run.needs, 1);
    return run.needs.compare(needs) !== 0;
  }

  /** Moves a job to the account that it would get now, and files it under that account's present meters. */
  refile(job: RunningJob): void {
    const account = job.queue.accountOf(job.terms);
    if (account !== job.account) {
      for (const jobs of job.meterSets) jobs.delete(job);
      for (const { needs } of job.runs) {
        job.account.charge(needs, -1);
        account.charge(needs, 1);
      }
      for (const meter of job.account.meters) meter.runningJobs--;
      for (const meter of account.meters) meter.runningJobs++;
    }
    job.account = account;
    job.meterSets = this.#setsOf(account);
    for (const jobs of job.meterSets) jobs.add(job);
  }

  markLeaving(run: RunningTask, nowMs: number): void {
    if (run.isLeaving) return;
    run.isLeaving = true;
    this.#setEnd(run, nowMs + (run.job.terms.gracePeriodMs ?? 0));
    this.leaving.add(run);
    this.nextOverdueMs = Math.min(this.nextOverdueMs, run.endMs + OVERDUE_AFTER_MS);
  }

  /** Stops counting on the leaving runs that should have gone long ago. Returns them. */
  markOverdue(nowMs: number): RunningTask[] {
    if (nowMs < this.nextOverdueMs) return [];
    const overdue = [...this.leaving].filter(({ endMs }) => endMs + OVERDUE_AFTER_MS <= nowMs);
    for (const run of overdue) {
      run.isOverdue = true;
      this.#setEnd(run, Number.POSITIVE_INFINITY);
      this.leaving.delete(run);
    }
    this.nextOverdueMs = [...this.leaving].reduce(
      (next, { endMs }) => Math.min(next, endMs + OVERDUE_AFTER_MS),
      Infinity,
    );
    return overdue;
  }

  /** A task that was stopped says nothing of how long such tasks run, unless its time was up. */
  #learn({ job, allocation, isLeaving }: RunningTask, ranMs: number): void {
    const { queue, account, terms } = job;
    const { timeLimitMs = Infinity } = terms;
    if (terms.endless || allocation.shape.isSlice || (isLeaving && ranMs < timeLimitMs)) return;
    queue.learn(account, Math.min(ranMs, timeLimitMs), timeLimitMs);
    this.history.learn(terms, allocation.shape, Math.max(Math.min(ranMs, timeLimitMs), 1));
  }

  #begin(terms: JobTerms, queue: QueueInfo, account: Account): RunningJob {
    const meterSets = this.#setsOf(account);
    const job = { id: jobOf(terms), terms, queue, account, meterSets, runs: new Set<RunningTask>() };
    this.jobs.set(job.id, job);
    for (const jobs of meterSets) jobs.add(job);
    for (const meter of account.meters) meter.runningJobs++;
    countPriority(job, 1);
    return job;
  }

  #setEnd(run: RunningTask, endMs: number): void {
    this.#exit(run);
    run.endMs = endMs;
    this.#enter(run);
  }

  #enter(run: RunningTask): void {
    const { node } = run;
    node.runListId ??= this.#spareListIds.pop() ?? this.#runLists.push([]) - 1;
    insertSorted(this.#runLists[node.runListId] as RunningTask[], run, compareEnds);
  }

  #exit(run: RunningTask): void {
    const id = run.node.runListId as number;
    const runs = this.#runLists[id] as RunningTask[];
    removeFrom(runs, run);
    if (runs.length > 0) return;
    run.node.runListId = undefined;
    this.#spareListIds.push(id);
  }

  #setsOf({ meters }: Account): Set<RunningJob>[] {
    let sets = this.#meterSets.get(meters);
    if (!sets) {
      sets = meters.map((meter) => this.#setOf(meter));
      this.#meterSets.set(meters, sets);
    }
    return sets;
  }

  #setOf(meter: Meter): Set<RunningJob> {
    let jobs = this.#byMeter.get(meter);
    if (!jobs) {
      jobs = new Set();
      this.#byMeter.set(meter, jobs);
    }
    return jobs;
  }

  #checkSize(job: RunningJob): void {
    const { minimums, isElastic } = job.terms;
    if (isElastic && job.runs.size > (minimums ?? []).reduce((sum, count) => sum + count, 0)) this.withSurplus.add(job);
    else if (this.withSurplus.size > 0) this.withSurplus.delete(job);
  }
}

export function countPriority(job: RunningJob, change: 1 | -1): void {
  job.queue.scope.count(priorityInScope(job), change);
}
