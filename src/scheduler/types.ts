import type { Needs, NodeTraits } from "../model/needs.ts";
import type { Amounts } from "../model/resources.ts";

/** What one task needs. */
export type Shape = Needs;

export interface SchedulerOptions {
  /**
   * default: several reservations, and preemption. easy: only the first blocked job has a reservation. none: nothing
   * passes a blocked job. The last two are the textbook policies, for simulations to compare with.
   */
  readonly backfill?: "default" | "easy" | "none";
  /** How long it takes for past usage to count half as much. */
  readonly halfLifeMs?: number;
  /** Whether evicting the task would break a disruption budget. Such a task is chosen last. */
  readonly isShielded?: (hold: Hold) => boolean;
}

/** What the scheduler knows of a job, whether it waits or runs. */
export interface Terms {
  readonly job: string;
  /** For a job that has several demands: the name that they share. */
  readonly partOf?: string;
  /** For messages. */
  readonly name?: string;
  readonly user?: string;
  /** Of each task. */
  readonly timeLimitMs?: number;
  /** It is not meant to end, as a service is not. */
  readonly endless?: boolean;
  readonly gracePeriodMs?: number;
  /** Of a gang, which is evicted whole: how many tasks of each group must run together. */
  readonly minimums?: readonly number[];
  /** Its tasks beyond those may be evicted one by one. */
  readonly isElastic?: boolean;
  /** The rest of a gang that holds room for nothing meanwhile. It goes first in its queue, whatever its priority. */
  readonly isRepair?: boolean;
  /** It displaces nobody, whatever its priority and its queue's min. */
  readonly neverPreempts?: boolean;
  /** Its priority displaces no job of the same user. */
  readonly sparesOwn?: boolean;
  readonly queue: string;
  readonly priority: number;
  /** Its place in the order of submission. A job keeps it when it is requeued. */
  readonly arrival: number;
  /** When it was submitted. */
  readonly sinceMs?: number;
}

/** The part of a job that waits for room. */
export interface Demand extends Terms {
  /** Where it may go, best first. Once it has room on one, the rest of it follows. */
  readonly clusters: readonly string[];
  readonly parallelism?: number;
  /** Its tasks go to nodes with one value of this label: always, or as far as they can. */
  readonly topology?: { readonly key: string; readonly required: boolean };
  readonly groups: readonly DemandGroup[];
}

export interface DemandGroup {
  readonly shape: Shape;
  /** What a task needs on particular clusters, where that is not `shape`. */
  readonly shapeOn?: ReadonlyMap<string, Shape>;
  /** The models that its GPUs may be of, best first. */
  readonly gpuModels?: readonly string[];
  readonly waiting: number;
  /** How many of them must be placed in one step with those of the other groups. The rest go one by one. */
  readonly together: number;
}

export interface NodeSpec {
  readonly cluster: string;
  readonly name: string;
  /** `gpu` in it is the number of `gpus`. */
  readonly capacity: Amounts;
  readonly gpus: readonly { readonly id: string; readonly model?: string }[];
  readonly labels: Readonly<Record<string, string>>;
  readonly traits?: NodeTraits;
  readonly schedulable: boolean;
}

export interface QueuePolicy {
  readonly name: string;
  readonly min: Amounts;
  readonly max: Amounts;
  readonly weight: number;
  readonly maxRunningJobs?: number;
  /** Limits for each user, over this queue and those under it. */
  readonly perUser?: { readonly max: Amounts; readonly maxRunningJobs?: number };
  /** The rest are for the queue's own jobs. The caller works out what is inherited. */
  readonly order?: "fifo" | "responsive";
  readonly preemption?: "all" | "reclaim" | "none";
  readonly minRuntimeMs?: number;
}

/** Room on a node that work which is not Muster's takes. It is charged to no queue. */
export interface Occupant {
  readonly cluster: string;
  readonly node: string;
  readonly shape: Shape;
}

/** Room on a node that is one task's until it is released. A queue's usage is the sum of these and of quota holds. */
export interface Hold {
  readonly job: string;
  readonly queue: string;
  /** The position of the task's group in its job. */
  readonly group: number;
  readonly cluster: string;
  readonly node: string;
  readonly shape: Shape;
  readonly gpus: readonly string[];
}

/** Whatever takes room on a node. */
export type Resident = Occupant & Partial<Pick<Hold, "job" | "group" | "gpus">>;

/** One step of a pass: room for a whole gang, or for one task. */
export interface Grant {
  readonly job: string;
  readonly cluster: string;
  readonly holds: readonly Hold[];
}

/** Tasks that must be stopped. Their room stays taken until it is released, and is then held for the job in `by`. */
export interface Eviction {
  readonly job: string;
  readonly holds: readonly Hold[];
  /** They are all of a gang, which must be requeued. */
  readonly whole: boolean;
  readonly by: string;
  readonly cause: "priority" | "reclaim" | "share";
}

export interface Decisions {
  readonly grants: Grant[];
  readonly evictions: Eviction[];
  readonly done: boolean;
  /** A pass at this time may decide more, even if nothing else has changed. */
  readonly wakeAtMs?: number;
}

/** One task's room, in time. What is not known is infinite. */
export interface Booking {
  readonly hold: Hold;
  readonly terms: Terms;
  readonly startMs: number;
  readonly endMs: number;
}

export interface Bookings {
  readonly running: readonly Booking[];
  /** All for one job. */
  readonly reserved: readonly Booking[];
}

/** Why a job waits, or can never start. */
export interface Reason {
  readonly reason: string;
  readonly message: string;
  /** More nodes would help, and its queue would let it use them. */
  readonly lacksNodes?: boolean;
}

export interface Estimate {
  /** If all that is ahead runs to its time limit, and nothing more urgent comes. */
  readonly atMs?: number;
  readonly isReserved: boolean;
  /**
   * noEnd: it waits for work with no time limit, or for nodes. tooMany: too much is ahead to work it out. endsFirst: it
   * is an elastic gang that will have ended before it can grow.
   */
  readonly unknown?: "noEnd" | "tooMany" | "endsFirst";
}

export interface Prospects {
  readonly estimate: Estimate;
  /** The waiting jobs of its queue that go before it. */
  readonly ahead: { readonly count: number; readonly jobs: readonly string[] };
  readonly advice?: string;
}

/** A dominant share, averaged over the past: of a whole queue, of its own jobs, or of one user in it. */
export interface PastUsage {
  readonly queue: string;
  readonly of: "all" | "own" | "user";
  readonly user?: string;
  readonly share: number;
}

/** What would become of a demand on one cluster. */
export interface Forecast {
  readonly cluster: string;
  readonly fits: "now" | "later" | "never";
  readonly reason: string;
  readonly message: string;
}
