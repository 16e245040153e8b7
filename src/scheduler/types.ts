import type { Device, DeviceUse } from "../model/devices/device.ts";
import type { Needs, NodeTraits } from "../model/needs.ts";
import type { Amounts } from "../model/resources.ts";
import type { Requirement, Taint } from "../model/rules.ts";
import type { PodToleration } from "../model/schemas/node-group.ts";
import type { VolumeUse } from "../model/storage.ts";
import type { SetTopology, TopologyRule } from "../model/topology.ts";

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
  /** Whether evicting the task would do harm beyond its lost work, such as breaking a disruption budget. */
  readonly isPreemptedLast?: (allocation: Allocation) => boolean;
}

/** What the scheduler knows of a job, whether it waits or runs. */
export interface JobTerms {
  readonly job: string;
  /** The name of the whole job, if this is one of several demands that it has. */
  readonly partOf?: string;
  /** The name that messages show for the job. */
  readonly name?: string;
  readonly user?: string;
  readonly userGroups?: readonly string[];
  /** The time limit of each task. */
  readonly timeLimitMs?: number;
  /** The job is not meant to end, like a service. */
  readonly endless?: boolean;
  readonly gracePeriodMs?: number;
  /** How many tasks of each group must run together. Only a gang has this, and a gang is evicted whole. */
  readonly minimums?: readonly number[];
  /** The gang's tasks beyond its minimums may be evicted one by one. */
  readonly isElastic?: boolean;
  /** The demand completes a gang whose other tasks sit idle. It goes first in its queue, whatever its priority. */
  readonly isRepair?: boolean;
  /** The job preempts only idle work, whatever its priority and its queue's min. */
  readonly neverPreempts?: boolean;
  /** The job does not use its priority to preempt jobs of the same user. */
  readonly sparesOwn?: boolean;
  readonly queue: string;
  readonly priority: number;
  /** The job's place in the order of submission. A job keeps it when it is requeued. */
  readonly arrival: number;
  /** When the job was submitted. */
  readonly sinceMs?: number;
}

/** The part of a job that waits to be placed. */
export interface Demand extends JobTerms {
  /** The clusters where the job may go, best first. Once a step is placed on one, the rest of the job follows. */
  readonly clusters: readonly string[];
  readonly parallelism?: number;
  /** `tasks` is how many the job will have in the domain, if that is more than wait now. */
  readonly topology?: TopologyRule & { readonly tasks?: number };
  readonly groups: readonly DemandGroup[];
}

export interface DemandGroup {
  readonly shape: Shape;
  /** What a task needs on particular clusters, where that is not `shape`. */
  readonly shapeOn?: ReadonlyMap<string, Shape>;
  /** The models that a task's GPUs may be of, best first. */
  readonly gpuModels?: readonly string[];
  readonly topology?: SetTopology;
  readonly waiting: number;
  /** How many waiting tasks must be placed in one step with those of the other groups. The rest go one by one. */
  readonly together: number;
}

export interface NodeUsage {
  readonly used: Amounts;
  /** How many more tasks the node's pod limit allows. */
  readonly slots: number;
  useOf(device: string): number;
}

export interface NodeSpec {
  readonly cluster: string;
  readonly name: string;
  /** The capacity includes the node's whole devices, each under its resource. */
  readonly capacity: Amounts;
  readonly devices: readonly Device[];
  readonly labels: Readonly<Record<string, string>>;
  readonly traits?: NodeTraits;
  readonly schedulable: boolean;
}

/** Some of the nodes that a queue's tasks may use. */
export interface NodeGroup {
  readonly name: string;
  readonly labels: readonly Requirement[];
  /** The group is for the tasks that request one of these, and counts only these. Without them it is for all. */
  readonly resources?: readonly string[];
  readonly taints?: readonly Taint[];
  readonly tolerations?: readonly PodToleration[];
}

export interface Ceiling {
  readonly max: Amounts;
  readonly maxRunningJobs?: number;
}

/** GPU-hours in a rolling period, over a queue and those under it. */
export interface BudgetPolicy {
  /** `gpu`, or the resource of one model. */
  readonly resource: string;
  readonly gpuHours: number;
  readonly periodMs: number;
  readonly per: "queue" | "user";
  readonly whenSpent: "wait" | "borrow";
}

/** The time for which a task counts. It has an end once the task has ended. */
export interface UsageSpan {
  readonly fromMs: number;
  readonly toMs?: number;
}

/** The records of a caller that keeps them. Without them, a task counts from its start until its release. */
export interface UsageRecords {
  /** The user whose budgets the job spends. */
  readonly ownerOf: (terms: JobTerms) => string;
  /** Once an allocation is released, only a span that has an end still counts. */
  readonly spanOf: (allocation: Allocation) => UsageSpan | undefined;
}

/** A task that has ended, as it is on record. */
export interface EndedUse extends Required<UsageSpan> {
  readonly queue: string;
  readonly user: string;
  readonly resources: Amounts;
}

/** Takes each task that ended after `sinceMs`, and before the reading began. */
export interface PastReading {
  readonly sinceMs: number;
  add(use: EndedUse): void;
  finish(): void;
}

export interface BudgetUsage {
  readonly isRead: boolean;
  readonly sinceMs: number;
  /** The queue, or some of its users. There are none until the past has been read. */
  readonly holders: readonly {
    readonly user?: string;
    readonly usedHours: number;
    readonly isSpent: boolean;
    readonly opensAtMs?: number;
  }[];
  readonly otherUsers: number;
}

/** The amounts may name the resources of `model/quota-resources.ts`. The policy with no name is for all queues. */
export interface QueuePolicy {
  readonly name: string;
  readonly min: Amounts;
  readonly max: Amounts;
  /** The part of the min that is not lent out. */
  readonly keep?: Amounts;
  readonly weight: number;
  readonly maxRunningJobs?: number;
  /** Limits for each user, over this queue and those under it. */
  readonly perUser?: Ceiling;
  /** Limits for some users, in place of `perUser`. */
  readonly users?: ReadonlyMap<string, Ceiling>;
  /** Limits for the members of a group together, in order of precedence. The group `*` stands for any other. */
  readonly groups?: ReadonlyMap<string, Ceiling>;
  readonly budgets?: readonly BudgetPolicy[];
  /** The only resources that this queue and those under it give out. */
  readonly resources?: readonly string[];
  /** The jobs in and under this queue displace no work outside it. */
  readonly preemptsWithin?: boolean;
  /** The priority that the queue's jobs have in its parent: the offset, plus their own if there is no fence. */
  readonly priority?: { readonly offset?: number; readonly fence?: boolean };
  /** This field and those below apply to the queue's own jobs. The caller works out what is inherited. */
  readonly order?: "fifo" | "responsive";
  readonly preemption?: "all" | "reclaim" | "none";
  readonly preemptionDelayMs?: number;
  readonly reclaimFrom?: "all" | "lowerOrEqualPriority" | "lowerPriority" | "none";
  readonly minRuntimeMs?: number;
  readonly reclaimable?: boolean;
  readonly nodeGroups?: readonly NodeGroup[];
}

/** A foreign allocation: resources on a node that work of another scheduler takes. It is charged to no queue. */
export interface ForeignAllocation {
  readonly cluster: string;
  readonly node: string;
  readonly shape: Shape;
  /** Present if the work gives way to a pod of a higher priority than this. */
  readonly yields?: { readonly above: number; readonly gracePeriodMs: number };
  /** Present if the work is ending. */
  readonly endsAtMs?: number;
}

/**
 * An allocation: resources on a node that belong to one task until they are released. A queue's usage is the sum of its
 * allocations and its quota reservations.
 */
export interface Allocation {
  readonly job: string;
  readonly queue: string;
  /** The position of the task's group in its job. */
  readonly group: number;
  readonly cluster: string;
  readonly node: string;
  readonly shape: Shape;
  readonly devices: readonly DeviceUse[];
  /** The volumes that a pass chose for the task's claims that had none. */
  readonly volumes?: readonly VolumeUse[];
  /** The node groups that a pass chose for the task. For an adopted task the scheduler works them out. */
  readonly nodeGroups?: readonly NodeGroup[];
}

/** Any allocation on a node, whether it is Muster's own or foreign. */
export type NodeAllocation = ForeignAllocation & Partial<Pick<Allocation, "job" | "group" | "devices" | "volumes">>;

/** A placement: the allocations that one step made, for a whole gang or for one task. */
export interface Placement {
  readonly job: string;
  readonly cluster: string;
  readonly allocations: readonly Allocation[];
}

/** Tasks that must be stopped. Their resources stay allocated until released, and are reserved for the job in `by`. */
export interface Eviction {
  readonly job: string;
  readonly allocations: readonly Allocation[];
  /** The tasks are all of a gang, which must be requeued. */
  readonly whole: boolean;
  readonly by: string;
  readonly cause: "priority" | "reclaim" | "share" | "idle" | "budget";
}

/** Foreign work that must give way. Its resources are reserved for the job in `by`. */
export interface Displacement {
  readonly allocation: ForeignAllocation;
  readonly by: string;
}

export interface Decisions {
  readonly placements: Placement[];
  readonly evictions: Eviction[];
  readonly displacements: Displacement[];
  readonly done: boolean;
  /** How many queues and waiting jobs, or sets of like ones, the pass looked through. It grows with the backlog. */
  readonly looks: number;
  /** A pass at this time may decide more, even if nothing else has changed. */
  readonly wakeAtMs?: number;
}

export type { Place } from "../model/place.ts";

/** An allocation with its start and end. A time that is not known is infinite. */
export interface Booking {
  readonly allocation: Allocation;
  readonly terms: JobTerms;
  readonly startMs: number;
  readonly endMs: number;
}

export interface Bookings {
  readonly running: readonly Booking[];
  /** The reserved bookings of a node are all for one job. */
  readonly reserved: readonly Booking[];
}

/** Why a job waits, or can never start. */
export interface Reason {
  readonly reason: string;
  readonly message: string;
  /** More nodes would help, and the job's queue would let it use them. */
  readonly lacksNodes?: boolean;
}

export interface Estimate {
  /** When the job starts if all that is ahead runs to its time limit, and nothing more urgent comes. */
  readonly atMs?: number;
  /** When it starts if tasks run as long as those like them have. This is never after `atMs`. */
  readonly likelyMs?: number;
  /**
   * Why there is no `atMs`. noEnd: the job waits for work with no time limit, or for nodes. endsFirst: the job is an
   * elastic gang that will have ended before it can grow. budget: nothing that is known will end its wait for a budget.
   */
  readonly unknown?: "noEnd" | "endsFirst" | "budget";
  readonly isReserved: boolean;
  /** The times come from the amount of work ahead, and not from playing the scheduler forward. */
  readonly isRough: boolean;
  /** The time of the state that the estimate was made from. */
  readonly madeAtMs: number;
}

/** How long ago something was worked out, which is for ever if it never was, and whether anything has changed since. */
export interface Age {
  readonly ageMs: number;
  readonly hasChanged: boolean;
}

/** What a caller needs to decide when to have the estimates renewed. */
export interface EstimatesState {
  readonly survey: Age;
  readonly projection: Age;
  /** How many more jobs wait than did at the survey. */
  readonly newJobs: number;
  /** There are so few nodes, tasks and jobs that it takes little time. */
  readonly isSmall: boolean;
  readonly canBeCopied: boolean;
}

export interface Prospects {
  readonly estimate: Estimate;
  /** The waiting jobs of the same queue that go before this one, and the first few of them. */
  readonly ahead: { readonly count: number; readonly jobs: readonly string[] };
  /** The running jobs that it waits for, and the few that end last. An end that is not known is infinite. */
  readonly inTheWay: { readonly count: number; readonly jobs: readonly { job: string; endMs: number }[] };
  readonly advice?: string;
}

/** A task or a gang that has ended, with what tells those that are like it. */
export interface PastRun {
  readonly queue: string;
  /** The job's name without its digits. */
  readonly name: string;
  /** The GPUs of the task or the gang, or else its cpu. */
  readonly size: number;
  readonly limitMs?: number;
  readonly ranMs: number;
}

/** A user's last runs, oldest first. */
export interface UserRuns {
  readonly user: string;
  readonly runs: readonly PastRun[];
}

/** A dominant share, averaged over the past: of a whole queue, of its own jobs, or of one user in it. */
export interface PastUsage {
  readonly queue: string;
  readonly of: "all" | "own" | "user";
  readonly user?: string;
  readonly share: number;
}

/** What would become of a demand on one cluster. */
export interface ClusterForecast {
  readonly cluster: string;
  readonly fits: "now" | "later" | "never";
  readonly reason: string;
  readonly message: string;
}
