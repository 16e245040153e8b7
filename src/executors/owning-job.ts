// What observed pods and the objects that own them have in common.
import type { Person } from "../model/people.ts";

/** The job that a pod or an object belongs to: its gang's, else its topmost owner's, else its own. */
export interface OwningJob {
  /** The key is unique in the cluster. */
  readonly key: string;
  readonly name: string;
  /** The owner's kind, or Pod if it has none. */
  readonly kind: string;
  /** The owner's UID. */
  readonly ownerId?: string;
  /** True if the owner has been reported as an `object`. */
  readonly isFollowed?: boolean;
  /** The queue as it is called in the namespace, which may be an alias. */
  readonly queue: string;
  /** True if the queue is `default` because the job names it, and not for want of a name. */
  readonly namesDefault?: boolean;
  /** Who made the pod, where the cluster is trusted to say so. */
  readonly person?: Person;
  readonly priority: number;
  readonly neverPreempts?: boolean;
  /** This and the following fields are durations that have been checked. */
  readonly timeLimit?: string;
  readonly pendingTtl?: string;
  readonly ttl?: string;
}

/** What a priority class gives. */
export type ClassPriority = Pick<OwningJob, "priority" | "neverPreempts">;

/** Why a pod or a PodGroup waits, to be shown on it. */
export interface WaitReason {
  readonly reason: string;
  readonly message: string;
  /** True if more nodes would help, so an autoscaler should know. */
  readonly lacksNodes: boolean;
}
