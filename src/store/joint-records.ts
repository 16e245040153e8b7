// What a joint job adds to a job's definition and record.
import type { SignedGrant } from "../model/schemas/dataset.ts";
import type { Group } from "../model/schemas/job.ts";
import type { Offer, Order, Report, TaskSummary } from "../model/schemas/joint.ts";
import type { TaskCounts, TaskRecord } from "./records.ts";

/** In each party's definition, `spec.groups` has only the groups that run there. */
export interface JointDefinition {
  /** At the host: every party's groups. */
  readonly joint?: { readonly groups: readonly Group[]; readonly parties: readonly string[] };
  /** At a member: whose job this is a part of. */
  readonly part?: PartOrigin;
  readonly ranks?: Offer["ranks"];
  /** Of the inputs that its own party owns, by dataset. */
  readonly locations?: Readonly<Record<string, string>>;
}

export interface PartOrigin {
  readonly host: string;
  readonly hostKey: string;
  /** Its id at the host. */
  readonly job: string;
  readonly revision: number;
  /** Of the offer. */
  readonly digest: string;
}

export interface JointProgress {
  /** Of the groups that run here, at the host as at a member. */
  part?: PartRecord;
  joint?: HostRecord;
}

export interface PartRecord {
  attempt: number;
  /** What a gang's tasks are told is their attempt. */
  run?: number;
  /** clearing: what an earlier attempt left is not gone yet. */
  phase: "clearing" | Report["phase"];
  cause?: string;
  /** Since when it has been asking its queue for room. */
  askedAtMs?: number;
  /** The last that was heard. */
  order: Order;
  /** When the hold lapses, or it stops for want of a confirmation. */
  dueAtMs?: number;

  // The rest is a member's.
  tasks: TaskSummary[];
  isSuspendedByHost?: boolean;
  /** The host no longer hears of it. */
  isDetached?: boolean;
  /** It is rejected as soon as it holds nothing. */
  refusal?: { readonly reason: string; readonly message: string };
  approval?: { readonly by: string; readonly expiresAtMs: number };
  /** Those that the host shows. */
  grants?: readonly SignedGrant[];
  /** The grants that its hold has a use of, by id, and those that it has spent one of. */
  claimed?: string[];
  spent?: string[];
  locations?: Record<string, string>;
}

export interface HostRecord {
  attempt: number;
  /** start: the attempt is committed. go: every party has started. */
  step: "hold" | "start" | "go";
  /** How many attempts before this one were committed. */
  runs?: number;
  /** Of what the parties are offered. */
  revision: number;
  digest: string;
  /** Those that have been asked to hold in this attempt, and since when each has. The host itself is "". */
  asked: { readonly party: string; heldAtMs?: number }[];
  /** The party that had no room in the attempt before. */
  lead?: string;
  /** How often holds have run out, and how often attempts have failed otherwise, since it last ran. */
  lapses: number;
  setbacks: number;
  backoff?: { readonly untilMs: number; readonly message: string };
  /** When the parties must all have started. */
  dueAtMs?: number;
  /** Since when it has been trying to start. */
  sinceMs?: number;
  hasStarted?: boolean;
  suspendedBy?: string;
  /** Since then it waits for no party that cannot be reached, and only briefly for the others. */
  forcedAtMs?: number;
  members: MemberRecord[];
  ownCounts?: TaskCounts;
}

export interface MemberRecord {
  readonly party: string;
  report?: Omit<Report, "tasks">;
  /** The last attempt of each of its tasks that was reported. */
  tasks: TaskRecord[];
  counts?: TaskCounts;
  /** Its link was removed. */
  isGone?: boolean;
}
