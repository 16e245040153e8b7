// What is stored of a job whose pods something else makes, besides what every job has.
import type { JobSpec } from "../model/schemas/job.ts";

/** Where the pods of an observed job come from. */
export interface JobSource {
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly key: string;
  /** The UID of the job's first pod's owner. */
  readonly ownerId?: string;
  /** The name of the job's object, if Muster follows that object. */
  readonly name?: string;
  /** What a submitted Workflow or schedule, whose child this job is, was admitted with. */
  readonly inherited?: Pick<JobSpec, "queue" | "priority">;
  /** The groups and gang of a submitted object, as they were before any pod was seen. */
  readonly submitted?: Pick<JobSpec, "groups" | "gang">;
}

/** A count of like pods that have had a node. */
export interface PodTally {
  /** The pods' gang, which is empty for pods of no gang. If it is absent, the pods count for any gang. */
  readonly gang?: string;
  readonly member?: string;
  /** The UID of the pods' owner, until their run is past. */
  readonly owner?: string;
  /** True if another run of the pods' gang has begun since. */
  readonly isPast?: boolean;
  readonly succeeded: number;
  /** The size of the gang when it was last given a node. */
  readonly size?: number;
}

export interface ObservedDefinition {
  /** A submitted object has no source until it has been placed. */
  readonly source?: JobSource;
}

export interface ObservedFields {
  /** The state of the job's object, in that object's words. */
  readonly rawStatus?: string;
  /** How many pods of each role the job's objects declare. */
  readonly roles?: Readonly<Record<string, number>>;
  /**
   * The id of the job of the Workflow that owns this job's object. `children` has the jobs of the objects that it owns.
   */
  readonly parent?: string;
  readonly children?: readonly string[];
  /** Since when the job's gang has been partly placed. */
  readonly brokenSinceMs?: number;
  /** Since when the job has had no pods. */
  readonly idleSinceMs?: number;
  /** The change that has been requested of the job's objects, until they are seen to have made it. */
  readonly intent?: "suspend" | "resume";
  /** Present from when the job's owners are to be suspended until its turn, until its pods are back. */
  readonly requeue?: {
    readonly phase: "suspending" | "waiting" | "resuming" | "resumed";
    /** How many pods of each role must fit before the owners are resumed. */
    readonly counts: Readonly<Record<string, number>>;
    /** Until when the owners' controllers are left to delete the pods. */
    readonly podsUntilMs?: number;
  };
  /** True if the job ends without stopping its objects. */
  readonly leavesObjects?: boolean;
  readonly tallies?: readonly PodTally[];
  /**
   * The state of the placeholder for the job's pods that do not exist yet. Its nodes are not stored: it is placed
   * again.
   */
  readonly placeholder?: {
    /** Since when the placeholder has been allocated with no pod coming for it. */
    readonly heldSinceMs?: number;
    /** True if the placeholder was given up. It is then requested again only along with pods. */
    readonly hasLapsed?: boolean;
    /** For a submitted object, how many pods of each group the placeholder stands for. */
    readonly counts?: readonly number[];
  };
}
