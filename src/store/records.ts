// What is stored. These shapes are the format on disk: a field may be added as optional, and any other change needs a
// migration.

import type { Capability } from "../model/capabilities.ts";
import type { DeviceUse } from "../model/devices/device.ts";
import type { IndexRange } from "../model/indexes.ts";
import type { JobState } from "../model/lifecycles/job.ts";
import type { KillReason, TaskState } from "../model/lifecycles/task.ts";
import type { Person } from "../model/people.ts";
import type { Resources } from "../model/resources.ts";
import type { Labels } from "../model/rules.ts";
import type { ClusterSpec } from "../model/schemas/cluster.ts";
import type { Event } from "../model/schemas/event.ts";
import type { Input } from "../model/schemas/files.ts";
import type { Dependency, JobSpec } from "../model/schemas/job.ts";
import type { QueueSpec } from "../model/schemas/queue.ts";
import type { Parameters } from "../model/sweep/placeholders.ts";
import type { SweepRows } from "../model/sweep/sweep.ts";
import type { StoredCaller } from "./callers.ts";

export type TaskCounts = Partial<Record<TaskState, number>>;
/** What was submitted. It can be large and seldom changes, so it is stored apart from the job's progress. */
export interface JobDefinition {
  /** Picks the workload, which may store more fields here and in the record. It never changes. */
  readonly kind: string;
  /** What a cluster must be able to do for this kind, beyond what the spec needs. */
  readonly requires?: Capability;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  /** The spec, with its queue's defaults filled in, and ids in `after`. */
  readonly spec: JobSpec;
  /** What of the spec came from its queue's `defaults`. */
  readonly fromQueue?: FromQueue;
  /** The `after` list with its names, so that `apply` knows the same manifest again. */
  readonly afterAsWritten?: Dependency[];
  /** The same for `inputs`. */
  readonly inputsAsWritten?: Input[];
  /** Where the outputs that each of the spec's `inputs` names are filed. They outlive the job that made them. */
  readonly inputSources?: readonly OutputSource[];
  readonly caller?: StoredCaller;
  /** The job came from the server's own machine, so it may run there without naming the cluster. */
  readonly fromOwnMachine: boolean;
  /** No admin submitted the job, so it runs as processes only on a cluster that is open to users. */
  readonly byUser?: boolean;
  /** Present once the job's priority class has been read. */
  readonly classRead?: { readonly gavePriority?: boolean; readonly neverPreempts?: boolean };
  /** The namespace that the job's queue had at submission, or that of the object which declares the job. */
  readonly namespace?: string;
  /** Whose limits the job counts against, where its owner's name does not say all. It grants no right over the job. */
  readonly person?: Person;
  /** Where each input that this party owns is, by dataset. */
  readonly locations?: Readonly<Record<string, string>>;
  /** For each group of a retried array, the tasks that succeeded in the jobs before. */
  readonly succeeded?: readonly (readonly IndexRange[])[];
  /** For each group of an array, the tasks that were cancelled before they had a record. */
  readonly cancelled?: readonly (readonly IndexRange[])[];
}

export interface FromQueue {
  /** The positions of the groups that were given the image, and of those that were given the working directory. */
  readonly image: readonly number[];
  readonly workingDir: readonly number[];
  /** How many volumes were added after the job's own. */
  readonly volumes: number;
}

export interface OutputSource {
  readonly source: string;
  readonly isArray: boolean;
}

/** What the earlier attempts of a gang, or of one task, have used up. */
export interface Tries {
  readonly retriesSpent: number;
  /** The retries that were not counted. */
  readonly freeRetries?: number;
  /** How often it has queued again, at its time limit or by a policy. */
  readonly requeues?: number;
  /** Where its attempts have failed since it last did well, the latest last. */
  readonly failedOn?: readonly NodeFailure[];
}

export interface NodeFailure {
  readonly cluster: string;
  readonly node: string;
  readonly atMs: number;
  readonly reason: string;
  readonly exitCode?: number;
  /** The failure spent a retry, which is given back if the node turns out to be bad. */
  readonly wasCounted?: boolean;
}

export interface Failure {
  readonly reason: string;
  readonly message: string;
  readonly exitCode?: number;
}

export interface FailedTask {
  readonly name: string;
  readonly attempt: number;
  /** The attempt of the task's job. */
  readonly jobAttempt: number;
  readonly node?: string;
  readonly exitCode?: number;
  readonly atMs: number;
  readonly isNodeFault?: boolean;
  /** Present if the failure ended a gang's attempt, and that may be decided anew once the other tasks have ended. */
  readonly triesBefore?: Tries;
}

export interface JobRecord extends Tries {
  readonly id: string;
  /** The id of the job's first event, which gives jobs their order. */
  readonly arrival: number;
  /** What people call the job by. With `indexes`, its tasks have the numbers from this one to `lastNumber`. */
  readonly number: number;
  readonly lastNumber?: number;
  readonly name: string;
  readonly owner: string;
  readonly queue: string;
  readonly createdAtMs: number;
  /** What the job counts for against its owner's limits. One that an earlier version stored counts for nothing. */
  readonly footprint?: number;
  /** Why an array's tasks are being stopped, while it has more to stop than one turn takes. */
  readonly stopping?: KillReason;
  readonly retryOf?: string;
  readonly retriedBy?: string;
  /** The jobs before this retry of an array, whose succeeded tasks are its own too. */
  readonly continues?: readonly string[];
  /** The earlier job that made this retry's volumes. */
  readonly volumesOf?: string;
  /** The deleted jobs among `continues` and `volumesOf`. What is left of them goes when this job does. */
  readonly keeps?: readonly Remains[];

  readonly state: JobState;
  readonly reason?: string;
  readonly message?: string;
  /** The state that the job returns to from Recovering. */
  readonly recoverTo?: JobState;
  /** The conditions of `after` that have not been met. */
  readonly awaiting: readonly Dependency[];
  readonly skippedBy?: string;
  readonly deleteWhenDone?: boolean;
  /** Who has held the job, which then requests nothing until it is released. */
  readonly heldBy?: string;
  /** The longest `keptLimitMs` among the job's tasks. */
  readonly keptLimitMs?: number;
  /**
   * The job came from a backup, and requests no resources. "moved on" means that its cluster has other tasks than the
   * backup does. "released" means that it is a swarm that has been confirmed, whose members are being stopped.
   */
  readonly restored?: "held" | "moved on" | "released";
  /** A restore held the job, and it has not run since. Cancelling it then does not say that it failed. */
  readonly mayHaveEnded?: boolean;
  /** Attempts below this may have been used after the backup, so the job's next tasks start here. */
  readonly attemptFloor?: number;

  readonly attempt: number;
  /** The highest attempt of any of the job's tasks; 0 before the first. */
  readonly lastAttempt: number;
  /** The job has been scaled down, so tasks that come back at those indexes start at this attempt. */
  readonly regrowAttempt?: number;
  /** The gang's place in its queue since its last requeue, in place of `arrival` and `createdAtMs`. */
  readonly requeuedAs?: { readonly arrival: number; readonly atMs: number };
  /** A task of the gang has ended on the warning of its time limit, so the attempt ends with the last of them. */
  readonly isOutOfTime?: boolean;
  /** The end of the last time limit whose warning any task of the gang has heard. */
  readonly heardDeadlineMs?: number;
  /** The end of the time limit whose approach has been recorded. */
  readonly notedDeadlineMs?: number;
  /** How many times in a row the job's tasks could not be prepared. */
  readonly setbacks: number;
  /** The clusters that would not take the job's tasks, the latest last. */
  readonly refusedBy?: readonly string[];
  /** The message that says who last preempted the job, until it is placed again. */
  readonly displaced?: string;
  /** The job backs off until this time. */
  readonly notBeforeMs?: number;
  /** The job is a soft gang whose timeout has passed. */
  readonly loose?: boolean;
  readonly cluster?: string;
  /** Every cluster that may have something of the job. */
  readonly clustersUsed: readonly string[];
  readonly rendezvous?: { readonly host: string; readonly port: number };

  /** For each group, how many of its tasks have been given a record in this attempt. */
  readonly made: readonly number[];
  /** For each group, in order, the indexes past `made` that have a record too, since a restore found them running. */
  readonly outOfTurn?: readonly (readonly number[])[];
  /** For each group, how many of its tasks have succeeded in this attempt. */
  readonly completed: readonly number[];
  /** Tasks that have ended and will not be tried again in this attempt. */
  readonly ended: TaskCounts;
  /** The counts of all tasks, as of the last commit. */
  readonly tasks: TaskCounts;
  /** The first task that failed for good. */
  readonly failure?: Failure;
  /** The task that failed first, in the last attempt that had a failure. */
  readonly failedTask?: FailedTask;

  /** The tasks that have ended and whose outputs are still to be saved, by id, each with its cluster. */
  readonly saving?: Readonly<Record<string, string>>;
  /** Why the last try at saving some failed. */
  readonly savingFault?: string;
  /** The first thing that is missing from the outputs of a task, and that the job's owner would expect there. */
  readonly outputFault?: string;

  /** When the job last joined the queue. */
  readonly acceptedAtMs?: number;
  readonly startedAtMs?: number;
  readonly attemptStartedAtMs?: number;
  /** The objects that go when the job is collected: those that decide its outcome, or its one pod if that has a TTL. */
  readonly objects?: readonly StoredRef[];
  readonly finishedAtMs?: number;
}

export interface StoredRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** What clusters have of a job that has ended. */
export interface Remains {
  readonly job: string;
  readonly clusters: readonly string[];
}

export interface StoredJob {
  readonly record: JobRecord;
  readonly definition: JobDefinition;
  /** A sweep's lines and rows. Only a live job has them at hand. */
  readonly rows?: SweepRows;
}

export interface TaskRecord extends Tries {
  readonly id: string;
  /** A number that rises with every task that is made. */
  readonly arrival: number;
  readonly job: string;
  readonly group: string;
  readonly index: number;
  /** Of a task of a job with `indexes`. */
  readonly number?: number;
  readonly attempt: number;
  readonly createdAtMs: number;
  readonly notBeforeMs?: number;
  /** A policy has requeued the task, so it starts after those of its array that have yet to run. */
  readonly isBehind?: boolean;
  /** The task's pod, if something other than Muster made it. */
  readonly pod?: { readonly id: string; readonly name: string };
  readonly role?: string;
  readonly parameters?: Parameters;
  /** The task runs at this other party, and the record has only what that party has reported. */
  readonly party?: string;
  /** The position of the task's group in its job, where several groups have the same name. */
  readonly position?: number;

  readonly state: TaskState;
  readonly reason?: string;
  readonly message?: string;
  /** The task stands by on this node of its cluster, which may have started it without having said so yet. */
  readonly standbyOn?: string;
  readonly cluster?: string;
  readonly node?: string;
  readonly gpus?: readonly string[];
  /** The task's devices in place of `gpus`, if any of them are published ones. */
  readonly devices?: readonly DeviceUse[];
  /** The task's allocated resources, where a template or admission made them differ from its group's request. */
  readonly held?: Resources;
  /** Its group's request when the task was placed, if that has been changed since. */
  readonly requested?: Resources;
  /** The task was placed under this time limit, so it is not stopped sooner. */
  readonly keptLimitMs?: number;
  /**
   * The warning of the time limit that ends at `deadlineMs`. The task is not stopped before `stopAtMs`. While the
   * warning is "unheard", nothing in the task has handled the signal, and it is sent again at `againAtMs`.
   */
  readonly warning?: {
    readonly deadlineMs: number;
    readonly stopAtMs: number;
    readonly state: "owed" | "heard" | "unheard";
    readonly againAtMs?: number;
  };
  readonly notedDeadlineMs?: number;
  readonly usage?: MeasuredUse;
  readonly exitCode?: number;
  /** The exit code of an interactive job's command. Once it is set, the task is stopped and ends with it. */
  readonly commandExitCode?: number;
  /** Where the task's output ended, if some of it could not be saved. */
  readonly logSize?: number;
  /** The task has ended, and is known to have printed nothing. */
  readonly isSilent?: boolean;
  /** Present once the task's outputs have been saved. `fault` says what is missing from them. */
  readonly outputs?: { readonly files: number; readonly bytes: number; readonly fault?: string };
  readonly rawStatus?: string;
  readonly boundAtMs?: number;
  readonly stuckSinceMs?: number;
  /** The task has started, and the groups that wait for it must go on waiting. */
  readonly isUnready?: boolean;
  /** The task replaces an evicted one, and its job takes this action unless it has started by then. */
  readonly startBy?: { readonly atMs: number; readonly action: "restartGang" | "failJob" };
  readonly startedAtMs?: number;
  readonly finishedAtMs?: number;
}

/** What has been measured of a task. A figure that was not measured is left out. */
export interface MeasuredUse {
  readonly cpuSeconds?: number;
  /** The time in which `cpuSeconds` were measured. */
  readonly cpuOverMs?: number;
  /** The most cores that were in use from one reading to the next. */
  readonly peakCpu?: number;
  readonly peakMemory?: number;
  readonly gpus?: readonly MeasuredGpu[];
}

export interface MeasuredGpu {
  readonly id: string;
  /** The time in which its utilization was known, and the part of that in which it was idle. */
  readonly measuredMs: number;
  readonly idleMs: number;
  /** The measured time, weighted by utilization. */
  readonly busyMs: number;
  /** The time in which it was read, and its utilization was not known. */
  readonly unknownMs: number;
  readonly peakMemory?: number;
  readonly memoryTotal?: number;
}

export type EventRecord = Omit<Event, "at"> & { readonly atMs: number };

export interface QueueRecord {
  readonly name: string;
  readonly labels?: Labels;
  readonly spec: QueueSpec;
  readonly createdAtMs: number;
  readonly owner?: string;
  /** The object that owns the queue: its cluster, its UID, and a digest of what it last declared. */
  readonly source?: { readonly cluster: string; readonly id: string; readonly digest: string };
  /** A placement rule made the queue, and nobody has declared it since. */
  readonly isMadeByRule?: boolean;
  /** The user whose submission the rule made it for. */
  readonly madeFor?: string;
  /** The queue is deleted once its jobs have ended. */
  readonly draining?: boolean;
}

export interface ClusterRecord {
  readonly name: string;
  readonly labels?: Labels;
  readonly spec: ClusterSpec;
  readonly createdAtMs: number;
}

/** Something of a job that is still to be removed from a cluster. */
export interface CleanupRecord {
  readonly cluster: string;
  readonly job: string;
  readonly action: "collect" | "purge";
  readonly dueAtMs: number;
  /** The objects of an observed job. They are found by UID, while all else is found by the job's label. */
  readonly objects?: readonly StoredRef[];
  /** The event to record once the clean-up has removed a job's volumes. */
  readonly event?: Omit<EventRecord, "id" | "atMs">;
}

/** What fair share remembers: dominant shares, averaged over the past. */
export interface UsageRecord {
  readonly atMs: number;
  readonly entries: readonly {
    readonly queue: string;
    readonly of: "all" | "own" | "user";
    readonly user?: string;
    readonly share: number;
  }[];
}

/** What a submission with an idempotency key made. */
export interface ReceiptRecord {
  readonly owner: string;
  readonly key: string;
  readonly digest: string;
  readonly jobs: readonly string[];
  readonly createdAtMs: number;
}
