// What is stored of a job whose pods something else makes, besides what every job has.
import type { JobSpec } from "../model/schemas/job.ts";

/** Where the pods of an observed job come from. */
export interface JobSource {
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly key: string;
  /** The UID of its first pod's owner. */
  readonly ownerId?: string;
  /** The name of the object that it is, if Muster follows that. */
  readonly name?: string;
  /** Of a submitted object: what it was before any pod had a say. */
  readonly submitted?: Pick<JobSpec, "groups" | "gang">;
}

export interface StoredRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** Like pods that have had a node. */
export interface Tally {
  /** Empty for pods of no gang. Absent, they count for any. */
  readonly gang?: string;
  readonly member?: string;
  /** The UID of their owner, until their run is past. */
  readonly owner?: string;
  /** Another run of their gang has begun since. */
  readonly isPast?: boolean;
  readonly succeeded: number;
}

export interface ObservedFields {
  /** Its object's state, in that object's words. */
  rawStatus?: string;
  /** How many pods of each role its objects declare. */
  roles?: Readonly<Record<string, number>>;
  /** Job ids: that of the Workflow that owns its object, and those of the objects that it owns. */
  parent?: string;
  children?: string[];
  /** The objects that decide its outcome, or its one pod if that has a TTL. */
  objects?: StoredRef[];
  /** What has been asked of its objects, until they are seen to have done it. */
  intent?: "suspend" | "resume";
  /** It ends without stopping them. */
  leavesObjects?: boolean;
  tallies?: readonly Tally[];
  /** Of the room for its pods that do not exist yet. Where that room is is not stored: it is found again. */
  room?: {
    /** Since when it has been held with no pod coming for it. */
    heldSinceMs?: number;
    /** It was given up, and is asked for again only along with pods. */
    hasLapsed?: boolean;
    /** Of a submitted object: for how many pods of each group. */
    counts?: readonly number[];
  };
}
