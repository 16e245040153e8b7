// What an executor adds to the contract when its cluster is shared with others, as Kubernetes is. It is not exported
// to users' programs.

import type { Device, DeviceUse } from "../model/devices/device.ts";
import type { Needs, NodeTraits } from "../model/needs.ts";
import type { Labels } from "../model/rules.ts";
import type { PriorityClassRef } from "../model/schemas/job.ts";
import type { PodToleration } from "../model/schemas/node-group.ts";
import type { QueueTemplate } from "../model/schemas/queue.ts";
import type { StorageOffer, VolumeUse } from "../model/storage.ts";
import type { SetTopology, TopologyRule } from "../model/topology.ts";
import type {
  Executor,
  ExecutorContext,
  ExecutorKind,
  GroupSpec,
  NodeDescription,
  Observation,
  Preparation,
  TaskEnd,
  TaskLaunch,
} from "./contract.ts";
import type { ObjectActions, ObjectObservation, Placeholder } from "./objects.ts";
import type { ClassPriority, OwningJob, WaitReason } from "./owning-job.ts";

export type * from "./objects.ts";
export type * from "./owning-job.ts";

export interface PodExecutor extends Omit<Executor, "watch" | "prepare" | "start"> {
  watch(report: (observation: Observation | PodObservation) => void): Promise<void>;
  /**
   * What each task of a group needs here, by what the executor knows now: its template, its claims, and what
   * admission made of its pods. It does no I/O, and does not throw.
   */
  needs(group: GroupSpec): Needs;
  prepare(tasks: readonly AllocatedLaunch[]): Promise<PodPreparation | Pending<PodPreparation>>;
  start(task: AllocatedLaunch): Promise<void>;

  /**
   * Gives pods that something else made their volumes and devices, so that they can be bound. If the outcome is an
   * error, none of them may be. It returns undefined if they need nothing.
   */
  secure(pods: readonly (PodGrant & { readonly id: string })[]): Pending<void> | undefined;
  /** Takes back the devices that `secure` gave to a pod which is not to be bound after all. */
  abandon(podId: string): void;
  /** Says why the cluster may have more devices than its nodes show, if it may. */
  unseenDevices(): UnseenDevices | undefined;
  /** Has foreign work that yields give way. */
  displace(id: string, message: string): Promise<void>;

  /**
   * Binds a pod that something else made, and resolves once it is bound or gone. It retries transient failures, for a
   * while; an error means that the pod is not bound. `stop` and `logs` take such a pod's id too. The pod is
   * first given those of the `tolerations` that it needs to stay on a node.
   */
  bind(podId: string, node: string, tolerations?: readonly PodToleration[]): Promise<void>;
  /** Shows on a pod that something else made why it waits. It may be late, and yields to binds. */
  showWaiting(podId: string, why: WaitReason): void;
  /**
   * Marks a pod that something else made as preempted, so that its owner need not count it as a failure. It does not
   * throw.
   */
  showPreempted(podId: string, message: string): Promise<void>;
  /** The actions on the objects that own or group pods. */
  readonly objects: ObjectActions;

  /** What a priority class gives, or else words that say why the cluster cannot tell. It does no I/O. */
  priorityClass(ref: PriorityClassRef): ClassPriority | string;

  /**
   * Whether the pod is to be preempted last: a disruption budget that selects it allows no disruption now, it asks for
   * that, or its loss may fail its owner. Takes a task's id or a pod's.
   */
  isPreemptedLast(id: string): boolean;

  watches(): WatchHealth[];

  /** Present if the cluster adds nodes for pods that lack them. */
  readonly autoscaling?: { readonly timeoutMs: number };
  /**
   * Keeps unschedulable pods of these shapes, which never run, until called with no groups. They do not outlive
   * `watch`.
   */
  showDemand(jobId: string, groups: readonly { group: GroupSpec; count: number }[], message: string): void;
}

/**
 * `changed` means that admission made the pods need something other than their allocation. The pods have been deleted,
 * and `needs` now gives the new needs.
 */
export type PodPreparation = Preparation | { readonly type: "changed" };

/** Work that may take minutes, as the making of a volume does. Other calls about its tasks may be made meanwhile. */
export interface Pending<Outcome> {
  readonly type: "pending";
  /** What is being waited for, if it is likely to be long. */
  readonly message?: string;
  readonly outcome: Promise<Outcome>;
}

export interface UnseenDevices {
  /** It completes "on CLUSTER, …". */
  readonly message: string;
  /** True if some are known to be missing, as they are while a driver restarts. */
  readonly isCertain: boolean;
}

/** What the scheduler has chosen for a pod. */
export interface PodGrant {
  readonly node: string;
  readonly devices: readonly DeviceUse[];
  readonly storage?: readonly VolumeUse[];
}

/** Resources on a node that are taken by what is neither one of Muster's tasks nor reported as `pod`. */
export interface ForeignWork {
  /** The name is empty for devices that are no one node's. */
  readonly node: string;
  readonly needs: Needs;
  /** Present if the work gives way to a pod of a higher priority than this. */
  readonly yields?: { readonly above: number; readonly gracePeriodMs: number };
  /** Present if the work is ending. */
  readonly endsAtMs?: number;
}

export interface WatchHealth {
  /** The watched resource, such as `pods` or `jobs.batch`. */
  readonly resource: string;
  readonly isUp: boolean;
}

/** Any executor, with whichever methods of `PodExecutor` it has. */
export type AnyExecutor = Partial<PodExecutor> & Pick<PodExecutor, "register" | "watch" | "start" | "stop" | "close">;

export interface AnyKind<Options = unknown> extends Omit<ExecutorKind<Options>, "create"> {
  create(context: ExecutorContext<Options>): AnyExecutor;
}

export interface AllocatedLaunch extends TaskLaunch, PodGrant {
  /** What the scheduler has allocated to the task. */
  readonly allocation: Needs;
  /** The tolerations that the task's node groups give it. */
  readonly tolerations?: readonly PodToleration[];
}

export interface NamespaceFacts {
  readonly labels: Labels;
  /** The queue for the namespace's pods that name none. */
  readonly defaultQueue?: string;
  /** The queue that the namespace's own is to be made under. */
  readonly parentQueue?: string;
  /** The limits of a queue that a placement rule makes for the namespace's work. */
  readonly quota?: Pick<QueueTemplate, "min" | "max" | "maxRunningJobs">;
}

export interface PodNode extends NodeDescription {
  readonly traits?: NodeTraits;
  /** The published devices that the node can reach. */
  readonly devices?: readonly Device[];
  /** True if the node's kubelet does not answer, so nothing is known of its tasks. */
  readonly unreachable?: boolean;
  /** Whether it has been drained, if it is `unschedulable` for another reason. */
  readonly drained?: boolean;
}

export type PodObservation =
  | { readonly type: "node"; readonly node: PodNode }
  /** With no offer, the one of that id is withdrawn. */
  | { readonly type: "storage"; readonly id: string; readonly offer?: StorageOffer }
  /** What the claims of a task's pod have, once it has a node. */
  | { readonly type: "taskDevices"; readonly taskId: string; readonly devices: readonly DeviceUse[] }
  | ({ readonly type: "foreignAllocation"; readonly id: string } & ForeignWork)
  | { readonly type: "foreignAllocationGone"; readonly id: string }
  /**
   * A pod that something else made and that names Muster is reported when it is first seen, and whenever any of its
   * fields changes.
   */
  | { readonly type: "pod"; readonly pod: ObservedPod }
  | ObjectObservation
  /** A namespace is reported before its pods at first, and with no facts once it has gone. */
  | { readonly type: "namespace"; readonly name: string; readonly facts?: NamespaceFacts }
  /** `needs` may now answer differently for this job; with no job, for any. */
  | { readonly type: "needsChanged"; readonly jobId?: string };

export interface ObservedPod {
  /** The pod's UID. */
  readonly id: string;
  readonly name: string;
  readonly namespace: string;
  /** This stays the same object for as long as nothing in it changes; pods that need the same may share one. */
  readonly needs: Needs;
  readonly owningJob: OwningJob;
  readonly gang?: Gang;
  /**
   * The part of its owner that the pod starts with. The name is empty unless the owner has several. A staged unit has
   * pods that are made only once others are bound.
   */
  readonly unit?: { readonly name: string; readonly isStaged: boolean };
  /** The pods that have a topology domain to themselves. The followers are made once their leader is bound. */
  readonly domain?: { readonly name: string; readonly followers?: { readonly role: string; readonly count: number } };
  /** The pod stays in one domain with the other pods of its job, or of the `gang`, `podSet` or `unit` that is named. */
  readonly topology?: TopologyRule & { readonly gang?: string; readonly podSet?: string; readonly unit?: string };
  /** The set of pods within that, if they have a domain or sub-groups of their own. */
  readonly set?: SetTopology;
  /** The pod's rank in its gang, if a label gives it. */
  readonly index?: number;
  /** True if the pod may be deleted at no cost to its owner. */
  readonly isExpendable?: boolean;
  /** The name that the pod's gang or placeholder has for pods like this one. */
  readonly member?: string;
  /** The placeholder that the pod requests for its whole application. */
  readonly placeholder?: Placeholder;
  /** True if the pod must wait until it or another pod of its job has declared a placeholder. */
  readonly isInTaskGroup?: boolean;
  readonly neverPreempts?: boolean;
  readonly gracePeriodMs?: number;
  readonly role?: string;
  readonly image?: string;
  /**
   * Why the pod must not be placed as it is: scheduling gates, a malformed declaration, what Muster cannot evaluate.
   */
  readonly obstacle?: { readonly reason: string; readonly message: string };
  readonly node?: string;
  readonly rawStatus: string;
  readonly startedAtMs?: number;
  /** Why the pod's containers have not started, as in `taskWaiting`. */
  readonly waiting?: { readonly reason: string; readonly message: string; readonly stuck: boolean };
  /**
   * Present once the pod has finished or is gone, and so takes no resources. A pod that was deleted before it finished
   * was Evicted.
   */
  readonly end?: TaskEnd & { readonly atMs: number };
}

/** Pods of one job that are placed in one step. */
export interface Gang {
  /** The name is unique in the job. */
  readonly name: string;
  readonly size: number;
  /** How many of the pods must be of each `member`. */
  readonly members?: Readonly<Record<string, number>>;
  /** How many of the gang's pods its owner counts as ended for good. */
  readonly finished?: number;
  /** True if the pods that run are left alone while others are missing. */
  readonly survivesLoss?: boolean;
}
