import type { Dependency } from "../../model/schemas/job.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { Allocation } from "../../scheduler/types.ts";
import { setLastNumber } from "../../store/job-numbers.ts";
import type { JobRecord, StoredJob, TaskRecord } from "../../store/records.ts";
import type { Clusters, LiveCluster } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { Census } from "./census.ts";
import { Dispatcher } from "./dispatcher.ts";
import { firstRecord, type PlannedJob } from "./first-record.ts";
import type { JobContext, LiveJob, LiveTask } from "./live-job.ts";
import { Recorder } from "./recorder.ts";
import { Touched } from "./touched.ts";
import { footprintOfJob, type UserLimits } from "./user-limits.ts";
import { Workloads } from "./workload.ts";
import { sourcesOf } from "./workspace.ts";

export const JOBS_TO_A_TURN = 1000;

interface JobsDeps extends Pick<Kernel, "clock" | "committer" | "scheduler" | "keyring" | "meters"> {
  readonly clusters: Clusters;
  readonly userLimits: UserLimits;
  readonly newJobId: () => string;
}

/** The jobs that have not ended, and which of them are to be reconciled. */
export class Jobs {
  readonly workloads = new Workloads();
  readonly census = new Census();
  readonly tasks = new Map<string, LiveTask>();
  readonly byAllocation = new WeakMap<Allocation, LiveTask>();
  /** The ids of jobs whose deletion is not stored yet. To write one's record meanwhile would bring it back. */
  readonly erasing = new Set<string>();
  readonly touched = new Touched();
  readonly alarms: Alarms<LiveJob>;
  readonly dispatcher: Dispatcher;
  readonly recorder: Recorder;
  readonly #context: JobContext;
  readonly #jobs = new Map<string, LiveJob>();
  readonly #dependents = new Map<string, Set<LiveJob>>();
  /** Those among the dependents that wait only for a start. */
  readonly #awaitingStart = new Map<string, Set<LiveJob>>();
  readonly #countByQueue = new Map<string, number>();
  readonly #ended = new KeyedLock();
  /** The jobs that `touchAll` has yet to reach, oldest last. */
  #toTouch: LiveJob[] = [];

  constructor(
    private readonly deps: JobsDeps,
    private lastNumber: number,
  ) {
    const { committer } = deps;
    this.alarms = new Alarms(deps.clock, (job) => job.touch());
    this.dispatcher = new Dispatcher(deps, this.tasks);
    this.recorder = new Recorder(deps);
    // A draft, or a job that has left memory, must never be written or reconciled.
    const isLive = (job: LiveJob): boolean => this.#jobs.get(job.id) === job && !this.erasing.has(job.id);
    this.#context = {
      ...deps,
      tasks: this.tasks,
      byAllocation: this.byAllocation,
      workloadOf: (job) => this.workloads.of(job),
      dispatch: (task) => this.dispatcher.dispatch(task),
      save: (job) => {
        if (isLive(job)) committer.changes.jobs.set(job.id, job.record);
        this.census.update(job);
      },
      touch: (job, withinMs) => {
        if (isLive(job)) this.touched.add(job);
        committer.wake(withinMs);
      },
      taskChanged: (task, withinMs) => {
        task.job.workload.taskChanged?.(task);
        task.job.touch(withinMs);
      },
      taskMeasured: (task, sample) => this.recorder.add(task, sample),
      taskDropped: (task) => task.job.tasks.delete(task) && this.tasks.delete(task.record.id),
    };
  }

  get userLimits(): UserLimits {
    return this.deps.userLimits;
  }

  get size(): number {
    return this.#jobs.size;
  }

  get(id: string): LiveJob | undefined {
    return this.#jobs.get(id);
  }

  /** The jobs come in order of arrival. */
  all(): Iterable<LiveJob> {
    return this.#jobs.values();
  }

  on(cluster: string): LiveJob[] {
    return [...this.all()].filter(({ record }) => record.cluster === cluster && record.finishedAtMs === undefined);
  }

  taskOn({ name }: LiveCluster, id: string): LiveTask | undefined {
    const task = this.tasks.get(id);
    return task?.allocation?.cluster === name ? task : undefined;
  }

  countIn(queue: string): number {
    return this.#countByQueue.get(queue) ?? 0;
  }

  newId(): string {
    return this.deps.newJobId();
  }

  /** A job that is not live, for asking what would become of it. */
  draft(plan: PlannedJob, record = this.#firstRecord(plan)): LiveJob {
    return this.workloads.open(this.#context, { record, definition: plan.definition, rows: plan.rows });
  }

  create(plan: PlannedJob): LiveJob {
    const job = this.#add(this.draft(plan, this.#firstRecord(plan, footprintOfJob(plan))));
    this.userLimits.countStored(job.record, 1);
    this.lastNumber = job.record.lastNumber ?? job.record.number;
    setLastNumber(this.deps.committer.changes.collections, this.lastNumber);
    this.deps.committer.changes.definitions.set(job.id, job.definition);
    if (plan.rows) this.deps.committer.changes.sweepRows.set(job.id, plan.rows);
    this.deps.committer.changes.files.addSources(job.id, sourcesOf(job));
    job.note("Created");
    if (plan.heldBy !== undefined) job.recordEvent("Held", { message: `by ${plan.heldBy}` });
    return job;
  }

  /** Usage is never stored: it is counted again from the tasks that have a node. The job is left to `touchAll`. */
  load(stored: StoredJob, tasks: readonly TaskRecord[]): void {
    const job = this.#add(this.workloads.open(this.#context, stored));
    for (const record of tasks.filter(({ party }) => party === undefined)) {
      const task = job.trackTask(record);
      const shape = job.shapes[task.group];
      if (record.node !== undefined && shape) task.chargeOn(record.node, shape);
    }
  }

  /** A job that has ended can be found until that is stored, so that it is always in memory or in the store. */
  remove(job: LiveJob): void {
    this.#unfile(job);
    this.census.remove(job);
    this.recorder.finish(job);
    this.alarms.set(job, undefined);
    this.deps.committer.afterCommit(() => {
      if (this.#jobs.delete(job.id)) this.userLimits.countLive(job.record, -1);
    });
  }

  setFootprint(job: LiveJob, footprint: number): void {
    const count = (sign: 1 | -1): void => {
      this.userLimits.countLive(job.record, sign);
      this.userLimits.countStored(job.record, sign);
    };
    count(-1);
    job.update({ footprint });
    count(1);
  }

  /** The job must have no allocation, since the scheduler charges all of a job's to one queue. */
  moveTo(job: LiveJob, queue: string): void {
    this.#unfile(job);
    job.update({ queue });
    this.#file(job);
  }

  /** Replaces the jobs that a job waits for. Its definition must be revised in the same commit. */
  setAwaiting(job: LiveJob, awaiting: readonly Dependency[]): void {
    this.#unfile(job);
    job.update({ awaiting });
    this.#file(job);
    this.deps.committer.changes.oldDependencies.push(job.id);
  }

  /** The records of jobs that have ended are not in memory, so whatever reads one to `amend` it takes its turn here. */
  lockEnded<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#ended.run("", work);
  }

  /** Changes the record of a job that may have left memory. */
  amend(record: JobRecord, fields: Pick<JobRecord, "retriedBy" | "keeps">): void {
    const job = this.get(record.id);
    if (job) job.update(fields);
    else this.deps.committer.changes.jobs.set(record.id, { ...record, ...fields });
  }

  /** Changes the record of a task that may have left memory. Its job must be live. */
  amendTask(record: TaskRecord, fields: Pick<TaskRecord, "outputs">): void {
    this.deps.committer.changes.tasks.add(Object.assign(record, fields));
  }

  /** Deletes a job that has ended from the store. */
  erase(record: JobRecord): void {
    const { committer } = this.deps;
    const { id, name } = record;
    if (!this.erasing.has(id)) this.userLimits.countStored(record, -1);
    committer.changes.jobs.set(id, undefined);
    this.erasing.add(id);
    committer.afterCommit(() => this.erasing.delete(id));
    committer.record({ kind: "Job", name, job: id, event: "Deleted" });
  }

  /** Gives the jobs whose `after` waits for this one, and forgets that they do. */
  takeDependentsOf(id: string): Iterable<LiveJob> {
    const dependents = this.#dependents.get(id) ?? [];
    this.#dependents.delete(id);
    this.#awaitingStart.delete(id);
    return dependents;
  }

  /** Gives the jobs that wait for this one to start, and forgets that they do. */
  takeAwaitingStartOf(id: string): Iterable<LiveJob> {
    const dependents = this.#awaitingStart.get(id) ?? [];
    this.#awaitingStart.delete(id);
    return dependents;
  }

  /** Has the job reconciled before any other, which might take resources that this one has just released. */
  touchFirst(job: LiveJob): void {
    this.touched.putFirst(job);
    job.touch();
  }

  /** With many jobs this takes several turns, so that requests are answered in between. */
  touchAll(): void {
    this.#toTouch = [...this.all()].reverse();
    this.touchMore();
  }

  /** Goes on with `touchAll`, and says whether it had any job left. */
  touchMore(): boolean {
    const jobs = this.#toTouch.splice(-JOBS_TO_A_TURN).reverse();
    for (const job of jobs) {
      job.touch();
      this.touched.hurry(job);
    }
    return jobs.length > 0;
  }

  #firstRecord(plan: PlannedJob, footprint?: number): JobRecord {
    const { committer, clock } = this.deps;
    return firstRecord(plan, {
      arrival: committer.nextEventId,
      number: this.lastNumber + 1,
      createdAtMs: clock.now(),
      footprint,
    });
  }

  #add(job: LiveJob): LiveJob {
    this.#jobs.set(job.id, job);
    this.userLimits.countLive(job.record, 1);
    this.census.add(job);
    this.#file(job);
    return job;
  }

  /** Files the job under its queue, and under the jobs that it waits for. */
  #file(job: LiveJob): void {
    const { queue, awaiting } = job.record;
    this.#countByQueue.set(queue, this.countIn(queue) + 1);
    for (const { job: id, condition } of awaiting) {
      const files = condition === "started" ? [this.#dependents, this.#awaitingStart] : [this.#dependents];
      for (const file of files) file.set(id, (file.get(id) ?? new Set<LiveJob>()).add(job));
    }
  }

  #unfile(job: LiveJob): void {
    const { queue, awaiting } = job.record;
    if (this.countIn(queue) > 1) this.#countByQueue.set(queue, this.countIn(queue) - 1);
    else this.#countByQueue.delete(queue);
    for (const { job: id } of awaiting) {
      this.#dependents.get(id)?.delete(job);
      this.#awaitingStart.get(id)?.delete(job);
    }
  }
}
