import type { Preparation } from "../../../executors/contract.ts";
import type { Pending, PodPreparation } from "../../../executors/pods.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Allocation, Placement } from "../../../scheduler/types.ts";
import type { Connection, Operation } from "../../clusters/index.ts";
import type { Quarantines } from "../../health/index.ts";
import {
  backOff,
  type DemandDeps,
  endTask,
  groupSpecOf,
  type Jobs,
  type LiveJob,
  type LiveTask,
  runJob,
  startUnlessWaiting,
} from "../../jobs/index.ts";

const MOST_PASSED_OVER = 32;
/** Tasks that wait for another attempt are in memory, so only this many are kept behind those that have yet to run. */
const MOST_BEHIND = 1000;

export interface BatchDeps extends DemandDeps {
  readonly jobs: Jobs;
  readonly quarantines: Quarantines;
}

/** Keeps a job that is ready from starting until something else is ready too. */
export interface StartBarrier {
  /** The job has its allocations. False means that it must not be prepared after all. */
  approach(job: LiveJob): boolean;
  /** The job could run now, and the barrier calls `run` when it may. */
  arrive(job: LiveJob): void;
}

/** Takes tasks from placement to running. A gang is first prepared as a whole, and any other task starts at once. */
export class Starter implements Operation {
  readonly workers = 32;
  /** The gangs that wait for their volumes or devices. That takes no worker, and they can be stopped meanwhile. */
  readonly #pending = new WeakMap<LiveJob, { readonly connection: Connection; readonly attempt: number }>();

  constructor(
    private readonly deps: BatchDeps,
    private readonly barrier?: StartBarrier,
  ) {}

  usePlacements(job: LiveJob, placements: readonly Placement[]): void {
    // Tasks that have been tried before go first. They are taken from the end, so the lowest index is last.
    const waiting = job.spec.groups.map((): LiveTask[] => []);
    // Those that a policy has requeued go last.
    const behind = job.spec.groups.map((): LiveTask[] => []);
    // Standbys, and those that have been, have a record though they have not been tried.
    const untried = job.spec.groups.map((): LiveTask[] => []);
    const attempt = firstAttemptNumber(job);
    for (const task of job.tasksIn("Scheduling").reverse()) {
      const isUntried = job.isArray && task.record.attempt === attempt;
      (task.record.isBehind ? behind : isUntried ? untried : waiting)[task.group]?.push(task);
    }
    const next = ({ group, node }: Allocation): LiveTask => {
      const requeued = behind[group] ?? [];
      const isTheirTurn = requeued.length > MOST_BEHIND || (requeued.length > 0 && job.unmade(group) === 0);
      const made = takeFor(waiting[group] ?? [], node) ?? untried[group]?.pop();
      return made ?? (isTheirTurn ? requeued.pop() : undefined) ?? firstAttempt(job, group);
    };
    for (const { cluster, allocations } of placements) {
      job.settleOn(cluster);
      const tasks = allocations.map((allocation) => {
        const task = next(allocation);
        task.allocate(allocation);
        return task;
      });
      if (job.state === "Running") startUnlessWaiting(tasks);
      else if (job.state === "Accepted") this.#begin(job);
    }
  }

  /** Has the job's gang prepared, once its allocations are stored. */
  prepare(job: LiveJob): void {
    this.deps.clusters.afterCommit(job.record.cluster, this, job.id);
  }

  async run(id: string, connection: Connection): Promise<void> {
    const { dispatcher } = this.deps.jobs;
    const job = this.deps.jobs.get(id);
    const tasks = job?.state === "Reserving" ? tasksToPrepare(job) : [];
    if (!job || tasks.length === 0 || !tasks.every((task) => dispatcher.isStoredOn(connection, task))) return;
    const { attempt } = job.record;
    if (this.#pending.get(job)?.connection === connection && this.#pending.get(job)?.attempt === attempt) return;
    connection.preparing.add(id);
    let outcome: PodPreparation | Pending<PodPreparation> | string;
    try {
      const preparation = await connection.executor.prepare?.(dispatcher.launchesOf(tasks));
      outcome = preparation ?? { type: "ready" };
    } catch (error) {
      outcome = messageOf(error);
    }
    connection.preparing.delete(id);
    if (typeof outcome === "string" || outcome.type !== "pending")
      return this.#conclude(job, attempt, connection, outcome);
    const pending = { connection, attempt };
    const { message } = outcome;
    this.#pending.set(job, pending);
    if (job.state !== "Reserving") for (const task of job.tasks) task.dispatch();
    else if (message) job.note("Waiting", { reason: "VolumeNotReady", message });
    void outcome.outcome.catch(messageOf).then((later) => {
      if (this.#pending.get(job) !== pending) return;
      this.#pending.delete(job);
      this.#conclude(job, attempt, connection, later);
    });
  }

  #conclude(job: LiveJob, attempt: number, connection: Connection, outcome: PodPreparation | string): void {
    if (connection.isClosed) return;
    job.shapesOn.delete(connection.cluster);
    // Meanwhile the gang may have been stopped, or may even have started over.
    const isOutdated = job.state !== "Reserving" || job.record.attempt !== attempt;
    if (isOutdated) for (const task of job.tasks) task.dispatch();
    else if (typeof outcome === "string") releaseGang(job, outcome);
    else if (outcome.type === "changed") releaseGang(job);
    else this.#finishPreparing(job, outcome);
  }

  #begin(job: LiveJob): void {
    const { barrier } = this;
    const executor = job.cluster?.executor;
    if (!job.isArray) job.update({ rendezvous: executor?.rendezvous?.(groupSpecOf(job, 0)) });
    const needsPreparing = !job.isArray && executor?.prepare !== undefined;
    if (!needsPreparing && !barrier) return runJob(job);
    const message = `its tasks are being prepared on ${job.record.cluster}`;
    job.transition("TryReserve", { reason: "Preparing", message });
    if (barrier?.approach(job) === false) return;
    if (needsPreparing) this.prepare(job);
    else barrier?.arrive(job);
  }

  #finishPreparing(job: LiveJob, preparation: Preparation): void {
    if (preparation.type === "ready") {
      job.update({ rendezvous: preparation.rendezvous ?? job.record.rendezvous });
      return this.barrier ? this.barrier.arrive(job) : runJob(job);
    }
    const { taskId, message, exitCode } = preparation;
    const tasks = tasksToPrepare(job);
    const task = tasks.find(({ record }) => record.id === taskId) ?? tasks[0];
    if (task) endTask(task, { reason: "Refused", message, exitCode });
  }
}

/** Takes the last of the tasks, or one shortly before it if that spares a retry the node on which it has just failed. */
function takeFor(waiting: LiveTask[], node: string): LiveTask | undefined {
  const near = waiting.slice(-MOST_PASSED_OVER);
  const at = near.findLastIndex(({ record }) => record.failedOn?.at(-1)?.node !== node);
  return at < 0 ? waiting.pop() : waiting.splice(at - near.length, 1)[0];
}

/** The tasks that must be ready before any starts. An elastic gang does not wait for those above its minimum. */
function tasksToPrepare(job: LiveJob): LiveTask[] {
  return job.isArray ? [] : job.tasksIn("Allocated").filter(({ record, group }) => record.index < job.minimum(group));
}

/** Preparing failed, so the gang's allocations go to others. With a cause, the job backs off. */
function releaseGang(job: LiveJob, cause?: string): void {
  for (const task of job.tasksIn("Allocated")) {
    task.release();
    task.update({ cluster: undefined, node: undefined, gpus: undefined, devices: undefined });
    task.transition("ReleaseAllocation");
  }
  const resized = { reason: "Resized", message: "admission, or one of its claims, changed what its pods need" };
  const why = cause === undefined ? resized : backOff(job, cause);
  job.update({ rendezvous: undefined, cluster: job.isAnchored ? job.record.cluster : undefined });
  job.transition("ReleaseAllocation", why);
}

/** Makes the record of a task that has been Scheduling all along, but only as part of a count. */
export function firstAttempt(job: LiveJob, group: number): LiveTask {
  const attempt = firstAttemptNumber(job);
  return job.makeTask(group, { index: job.takeIndex(group), attempt, state: "Scheduling", retriesSpent: 0 });
}

function firstAttemptNumber({ record: { attempt, regrowAttempt = 0, attemptFloor = 0 } }: LiveJob): number {
  return Math.max(attempt, regrowAttempt, attemptFloor);
}
