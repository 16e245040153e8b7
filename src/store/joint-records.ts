// What a joint job adds to a job's definition and record.
import type { SignedGrant } from "../model/schemas/dataset.ts";
import type { Group } from "../model/schemas/job.ts";
import type { Offer, Order, Report, TaskSummary } from "../model/schemas/joint.ts";
import type { TaskCounts, TaskRecord } from "./records.ts";

/** In each party's definition, `spec.groups` has only the groups that run there. */
export interface JointDefinition {
  /** Every party's groups, which only the host's definition has. */
  readonly joint?: { readonly groups: readonly Group[]; readonly parties: readonly string[] };
  /** The host's job that this job is a part of. Only a member's definition has it. */
  readonly part?: PartOrigin;
  readonly ranks?: Offer["ranks"];
}

export interface PartOrigin {
  readonly host: string;
  readonly hostKey: string;
  /** The job's id at the host. */
  readonly job: string;
  readonly revision: number;
  /** The digest of the host's offer. */
  readonly digest: string;
}

export interface JointProgress {
  /** The progress of the groups that run here, at the host as at a member. */
  readonly part?: PartRecord;
  readonly joint?: HostRecord;
}

export interface PartRecord {
  readonly attempt: number;
  /** The attempt number that a gang's tasks are told. */
  readonly run?: number;
  /** The phase is "clearing" until all that an earlier attempt left is gone. */
  readonly phase: "clearing" | Report["phase"];
  readonly cause?: string;
  /** When the part began to wait in its queue for an allocation. */
  readonly askedAtMs?: number;
  /** The last order that the part received. */
  readonly order: Order;
  /** When the part's allocation lapses, or the part stops for want of a confirmation. */
  readonly dueAtMs?: number;

  // Only a member uses the remaining fields.
  readonly tasks: readonly TaskSummary[];
  readonly isSuspendedByHost?: boolean;
  /** True if the host no longer hears of this part. */
  readonly isDetached?: boolean;
  /** Why the part is rejected, which it is as soon as it has no allocation. */
  readonly refusal?: { readonly reason: string; readonly message: string };
  readonly approval?: { readonly by: string; readonly expiresAtMs: number };
  /** The grants on datasets that the host presents. */
  readonly grants?: readonly SignedGrant[];
  /** The ids of the grants of which the part has claimed a use. `spent` has those of which it has spent a use. */
  readonly claimed?: readonly string[];
  readonly spent?: readonly string[];
  readonly locations?: Record<string, string>;
}

export interface HostRecord {
  readonly attempt: number;
  /** At "start" the attempt is committed, and at "go" every party has started. */
  readonly step: "hold" | "start" | "go";
  /** How many attempts before this one were committed. */
  readonly runs?: number;
  /** The revision of the offer that the parties get. */
  readonly revision: number;
  readonly digest: string;
  /**
   * The parties that have been told to allocate in this attempt, and since when each has its allocation. The host
   * itself is "".
   */
  readonly asked: readonly { readonly party: string; readonly heldAtMs?: number }[];
  /** The party whose groups did not fit in the attempt before. */
  readonly lead?: string;
  /** How often allocations have lapsed since the job last ran. `setbacks` counts the attempts that failed otherwise. */
  readonly lapses: number;
  readonly setbacks: number;
  readonly backoff?: { readonly untilMs: number; readonly message: string };
  /** When the parties must all have started. */
  readonly dueAtMs?: number;
  /** When the job began trying to start. */
  readonly sinceMs?: number;
  readonly hasStarted?: boolean;
  readonly suspendedBy?: string;
  /** From this time on, the job waits for no party that cannot be reached, and only briefly for the others. */
  readonly forcedAtMs?: number;
  readonly members: readonly MemberPartyRecord[];
  readonly ownCounts?: TaskCounts;
}

export interface MemberPartyRecord {
  readonly party: string;
  readonly report?: Omit<Report, "tasks">;
  /** The last reported attempt of each of the member's tasks. */
  readonly tasks: readonly TaskRecord[];
  readonly counts?: TaskCounts;
  /** True if the member's link was removed. */
  readonly isGone?: boolean;
}
