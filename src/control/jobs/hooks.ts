import type { GroupSpec, LogOptions, Output, TaskEnd } from "../../executors/contract.ts";
import type { AllocatedLaunch, AnyExecutor } from "../../executors/pods.ts";
import type { MusterError } from "../../model/errors.ts";
import type { JobSpec, Job as JobView, ValidJob } from "../../model/schemas/job.ts";
import type { Offer } from "../../model/schemas/joint.ts";
import type { Explanation } from "../../model/schemas/requests.ts";
import type { JobTerms, Placement, Reason, Shape } from "../../scheduler/types.ts";
import type { StoredCaller } from "../../store/callers.ts";
import type { JobDefinition, StoredJob, TaskCounts, TaskRecord } from "../../store/records.ts";
import type { Visibility } from "../access/index.ts";
import type { TaskOf, TaskOwner } from "./live-task.ts";

/** Whether a time has come. If it has not, the job is reconciled again when it does. */
export type IsDue = (atMs: number) => boolean;

/** Makes a change that has been checked. Undefined means that nothing would change. */
export type PlannedChange = (() => void) | undefined;

/** A gang that has tasks at other parties too. */
export interface WiderGang {
  readonly id: string;
  readonly port: number;
  readonly attempt?: number;
  readonly ranks?: Offer["ranks"];
  /** Where each input is, by dataset. */
  readonly locations?: Readonly<Record<string, string>>;
}

/** What the core asks of a workload about one of its live jobs. A hook that is left out adds nothing. */
export interface JobHooks<Job extends TaskOwner> {
  /** Takes the job one step on, and tells the scheduler what it needs. It is called again after any change. */
  reconcile(job: Job, isDue: IsDue): void;
  /** The scheduler has placed tasks of the job. These are all of its placements from one pass. */
  placed(job: Job, placements: readonly Placement[]): void;
  /** The job's cluster has been read anew. `reported` has the ids of the tasks and pods that it still has. */
  reconnected(job: Job, reported: ReadonlySet<string>): void;
  /** The task's record has changed. This comes in the middle of a change, so the hook may only take note. */
  taskChanged?(task: TaskOf<Job>): void;
  /** An executor has reported the task's end. The hook may give the task another reason before that is recorded. */
  taskEnding?(task: TaskOf<Job>, end: TaskEnd, atMs: number): void;
  /** An executor has reported the task's end, which is on record already. */
  taskEnded?(task: TaskOf<Job>, end: TaskEnd): void;
  /** The core is about to stop the victims. `isWhole` says that they are all of a gang. */
  preempted?(job: Job, isWhole: boolean, message: string, victims: readonly TaskOf<Job>[]): void;
  /** Something else is to stop the job's tasks for now. The workload dispatches them again if it does not. */
  defersStops?(job: Job): boolean;
  /** Takes the place of skipping the job when a condition in its `after` can no longer be met. */
  dependencyFailed?(job: Job, why: Reason): void;
  /** What else must change if a person suspends or resumes the job. It may throw to refuse. */
  planSteering?(job: Job, intent: "suspend" | "resume"): PlannedChange;
  /** A person cancels the job by force, so it must wait for nothing that cannot be reached. */
  forced?(job: Job): void;
  /** A person has changed the replicas of a group. */
  resized?(job: Job): void;
  /** A person lets a job go on that a restore holds. */
  released?(job: Job, message: string): void;
  /** The job has ended and is about to leave memory. It may answer with another TTL than its spec's. */
  retired?(job: Job): string | undefined;

  /** The workload makes and replaces each task itself, so the core counts no tasks as still to come. */
  readonly makesOwnTasks?: boolean;
  /** A placement may let the job request more, so another turn follows at once. */
  readonly requestsInSteps?: boolean;
  /** The job's waiting pods exist, so an autoscaler sees them with no help. */
  readonly hasPendingPods?: boolean;
  /** What the scheduler is told of the job, where that is not what its spec says. */
  terms?(job: Job): Partial<JobTerms>;
  /** The job only names its queue, and has not been taken in. */
  isOutsideQueue?(job: Job): boolean;
  /** Why the executor's cluster cannot run the job for now. */
  whyNotOn?(job: Job, executor: AnyExecutor): string | undefined;
  shapesOn?(job: Job, executor: AnyExecutor): Shape[] | undefined;
  /** Why the job waits, in place of the scheduler's reason. */
  whyWaiting?(job: Job): Reason | undefined;
  /** The counts of the job's tasks at each other party. */
  tasksElsewhere?(job: Job): TaskCounts[];
  widerGang?(job: Job): WiderGang;
  // These three add to what an executor is told of a group and of a task.
  groupSpec?(job: Job, group: number): Partial<GroupSpec>;
  callerOf?(task: TaskOf<Job>): StoredCaller | undefined;
  launch?(task: TaskOf<Job>, launch: AllocatedLaunch): AllocatedLaunch;
}

/** What reads and commands ask of a workload about one of its jobs, which may have ended. */
export interface StoredJobHooks<Job extends StoredJob> {
  /** The job only runs the tasks of this resource, which users see and change in its place. */
  standsFor?(job: Job): { readonly kind: "Swarm"; readonly name: string };
  /** Anyone may refer to the job by its name, since it is no user's own. */
  readonly isPublic?: boolean;
  /** A retry runs all of the job again, even the tasks of an array that have succeeded. */
  readonly isRetriedWhole?: boolean;
  /** Why a dry run cannot tell when such a job would start. */
  readonly noEstimate?: string;
  /** Throws if this cannot be done to the job. */
  refuse?(job: Job, participle: "changed" | "scaled" | "given another time limit" | "retried" | "resumed"): void;
  /** Throws if the task, or with no name every task, is out of this installation's reach. */
  refuseTask?(job: Job, task: string | undefined): void;
  /** The error for a person who names a task that does not run. */
  whyNoTask?(job: Job, task: string | undefined): MusterError | undefined;
  /** The definition without what a run has added to it. */
  asSubmitted?(job: Job): JobDefinition;
  /** The spec with the groups that run at other parties. */
  wholeSpec?(job: Job): JobSpec;
  /** `planOwn` plans the change to the groups that run here. */
  planUpdate?(job: Job, manifest: ValidJob, planOwn: (own: ValidJob) => PlannedChange): PlannedChange;
  // These two add to what `get` and `explain` show.
  view?(job: Job, visibility: Visibility): Partial<JobView["metadata"] & JobView["status"]>;
  explain?(job: Job, visibility: Visibility): Partial<Pick<Explanation, "reason" | "message" | "estimate">>;
  /** The highest attempt that has a log at any party. */
  lastAttempt?(job: Job): number;
  /** Reads the log of a task that runs at another party. */
  remoteLog?(job: Job, task: TaskRecord, options: LogOptions & { isAskedFor: boolean }): AsyncIterable<Output>;
}
