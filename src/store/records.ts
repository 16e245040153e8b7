// What is stored. These shapes are the format on disk: a field may be added as optional, and any other change needs a
// migration.

import type { JobState } from "../model/lifecycles/job.ts";
import type { TaskState } from "../model/lifecycles/task.ts";
import type { Resources } from "../model/resources.ts";
import type { ClusterSpec } from "../model/schemas/cluster.ts";
import type { Event } from "../model/schemas/event.ts";
import type { Dependency, JobSpec } from "../model/schemas/job.ts";
import type { QueueSpec } from "../model/schemas/queue.ts";
import type { StoredCaller } from "./callers.ts";
import type { JointDefinition, JointProgress } from "./joint-records.ts";
import type { JobSource, ObservedFields, StoredRef } from "./observed-record.ts";
import type { SwarmDefinition } from "./swarms.ts";

export type Labels = Readonly<Record<string, string>>;
export type TaskCounts = Partial<Record<TaskState, number>>;
/** From the first index to the last, both included. */
export type IndexRange = readonly [number, number];

/** What was submitted. It can be large and seldom changes, so it is stored apart from the job's progress. */
export interface JobDefinition extends JointDefinition {
  readonly labels?: Labels;
  /** With its queue's defaults filled in, and ids in `after`. */
  readonly spec: JobSpec;
  /** With names, so that `apply` knows the same manifest again. */
  readonly afterAsWritten?: Dependency[];
  readonly caller?: StoredCaller;
  /** It came from the server's own machine, so it may run there without naming the cluster. */
  readonly fromOwnMachine: boolean;
  /** No admin submitted it, so it runs as processes only on a cluster that is open to users. */
  readonly byUser?: boolean;
  /** Its queue's, when it was submitted. */
  readonly namespace?: string;
  readonly source?: JobSource;
  /** Its tasks are the members of this swarm. */
  readonly swarm?: SwarmDefinition;
  /** For each group of a retried array, the tasks that succeeded in the jobs before. */
  readonly succeeded?: readonly (readonly IndexRange[])[];
}

export interface JobRecord extends ObservedFields, JointProgress {
  readonly id: string;
  /** Rises with every submission. */
  readonly arrival: number;
  readonly name: string;
  readonly owner: string;
  readonly queue: string;
  readonly createdAtMs: number;
  readonly retryOf?: string;
  readonly retriedBy?: string;
  /** Of a retried array: the jobs before it, whose succeeded tasks are its own too. */
  readonly continues?: readonly string[];
  /** Of a retry: the earlier job that made its volumes. */
  volumesOf?: string;
  /** Of a retry: those of the above that have been deleted. What is left of them goes when this job does. */
  keeps?: readonly Remains[];

  state: JobState;
  reason?: string;
  message?: string;
  /** Where Recovering leads back to. */
  recoverTo?: JobState;
  /** The conditions of `after` that have not been met. */
  awaiting: Dependency[];
  skippedBy?: string;
  deleteWhenDone?: boolean;
  /**
   * It came from a backup, and asks for no room. moved on: its cluster has other tasks than the backup does. released:
   * a swarm that has been confirmed, whose members are being stopped.
   */
  restored?: "held" | "moved on" | "released";
  /** It was held after a restore, and has not run since. Cancelling it then does not say that it failed. */
  mayHaveEnded?: boolean;
  /** Attempts below this may have been used after the backup, so its next tasks start here. */
  attemptFloor?: number;

  attempt: number;
  /** The highest attempt of any of its tasks; 0 before the first. */
  lastAttempt: number;
  /** It has been scaled down, so tasks that come back at those indexes start at this attempt. */
  regrowAttempt?: number;
  retriesSpent: number;
  /** How many times in a row its tasks could not be prepared. */
  setbacks: number;
  /** Clusters that would not take its tasks, the latest last. */
  refusedBy?: string[];
  /** Who last preempted it, until it has room again. */
  displaced?: string;
  /** It backs off until then. */
  notBeforeMs?: number;
  /** A soft gang whose timeout has passed. */
  loose?: boolean;
  cluster?: string;
  /** Every cluster that may have something of it. */
  clustersUsed: string[];
  rendezvous?: { readonly host: string; readonly port: number };

  /** For each group, how many of its tasks have been given a record in this attempt. */
  made: number[];
  /** For each group, in order, the indexes past those that have a record too, since a restore found them running. */
  outOfTurn?: number[][];
  /** For each group, how many of its tasks have succeeded in this attempt. */
  completed: number[];
  /** Tasks that have ended and will not be tried again in this attempt. */
  ended: TaskCounts;
  /** All tasks, as of the last commit. */
  tasks: TaskCounts;
  /** The first task that failed for good. */
  failure?: { readonly reason: string; readonly message: string; readonly exitCode?: number };

  /** When it last joined the queue. */
  acceptedAtMs?: number;
  startedAtMs?: number;
  attemptStartedAtMs?: number;
  /** Of an observed job: since when its gang has been partly placed, and since when it has had no pods. */
  brokenSinceMs?: number;
  idleSinceMs?: number;
  finishedAtMs?: number;
}

/** What clusters have of a job that has ended. */
export interface Remains {
  readonly job: string;
  readonly clusters: readonly string[];
}

export interface StoredJob {
  readonly record: JobRecord;
  readonly definition: JobDefinition;
}

export interface TaskRecord {
  readonly id: string;
  /** Rises with every task that is made. */
  readonly arrival: number;
  readonly job: string;
  readonly group: string;
  readonly index: number;
  readonly attempt: number;
  readonly createdAtMs: number;
  /** By this task's earlier attempts. */
  readonly retriesSpent: number;
  readonly notBeforeMs?: number;
  /** Of a pod that something else made. */
  readonly pod?: { readonly id: string; readonly name: string };
  readonly role?: string;
  /** It runs at that party, and this is only what the party has reported. */
  readonly party?: string;
  /** Of its group, where several have its name. */
  readonly position?: number;

  state: TaskState;
  reason?: string;
  message?: string;
  cluster?: string;
  node?: string;
  gpus?: readonly string[];
  /** The room that it was given, where a template or admission made that other than its group asks for. */
  held?: Resources;
  exitCode?: number;
  /** Of an interactive job's command. Once it is set, the task is stopped and ends with it. */
  commandExitCode?: number;
  /** Where its output ended, if some of it could not be saved. */
  logSize?: number;
  rawStatus?: string;
  boundAtMs?: number;
  stuckSinceMs?: number;
  startedAtMs?: number;
  finishedAtMs?: number;
}

export type EventRecord = Omit<Event, "at"> & { readonly atMs: number };

export interface QueueRecord {
  readonly name: string;
  readonly labels?: Labels;
  readonly spec: QueueSpec;
  readonly createdAtMs: number;
  readonly owner?: string;
  /** The object that owns it: its cluster, its UID, and a digest of what it last declared. */
  readonly source?: { readonly cluster: string; readonly id: string; readonly digest: string };
  /** It goes once its jobs have ended. */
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
  /** Of an observed job. They are found by UID, where all else is by the job's label. */
  readonly objects?: readonly StoredRef[];
  /** For the job whose volumes go with it, once they have. */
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
