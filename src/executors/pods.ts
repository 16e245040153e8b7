// What an executor adds to the contract when its cluster is shared with others, as Kubernetes is. It is not exported
// to users' programs.
import type { Needs, NodeTraits } from "../model/needs.ts";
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
import type { ObjectActions, ObjectObservation, Room } from "./objects.ts";
import type { Waiting, Workload } from "./workload.ts";

export type * from "./objects.ts";
export type * from "./workload.ts";

export interface PodExecutor extends Omit<Executor, "watch" | "prepare" | "start"> {
  watch(report: (observation: Observation | PodObservation) => void): Promise<void>;
  /**
   * What each task of a group needs here, by what the executor knows now: its template, its claims, and what
   * admission made of its pods. It does no I/O, and does not throw.
   */
  needs(group: GroupSpec): Needs;
  /** `changed`: admission made the pods need other room than is held. They are gone again, and `needs` now says so. */
  prepare(tasks: readonly HeldLaunch[]): Promise<Preparation | { readonly type: "changed" }>;
  start(task: HeldLaunch): Promise<void>;

  /**
   * Binds a pod that another made, and resolves once it is bound or gone. It retries what may pass, for a while; an
   * error means that the pod is not bound. `stop` and `logs` take such a pod's id too.
   */
  bind(podId: string, node: string): Promise<void>;
  /** Shows on a pod that another made why it waits. It may be late, and yields to binds. */
  showWaiting(podId: string, why: Waiting): void;
  /** Marks a pod that another made as preempted, so that its owner need not count it as a failure. It does not throw. */
  showPreempted(podId: string, message: string): Promise<void>;
  /** For the objects that own such pods. */
  readonly objects: ObjectActions;

  /** Whether a disruption budget that selects the pod allows no disruption now. Takes a task's id or a pod's. */
  isShielded(id: string): boolean;

  watches(): WatchHealth[];

  /** Present if the cluster adds nodes for pods that lack them. */
  readonly autoscaling?: { readonly timeoutMs: number };
  /** Keeps unschedulable pods of these shapes, which never run, until called with none. They do not outlive `watch`. */
  showDemand(jobId: string, groups: readonly { group: GroupSpec; count: number }[], message: string): void;
}

export interface WatchHealth {
  /** Such as `pods` or `jobs.batch`. */
  readonly resource: string;
  readonly isUp: boolean;
}

/** Any executor, with whatever of the above it has. */
export type AnyExecutor = Partial<PodExecutor> & Pick<PodExecutor, "register" | "watch" | "start" | "stop" | "close">;

export interface AnyKind<Options = unknown> extends Omit<ExecutorKind<Options>, "create"> {
  create(context: ExecutorContext<Options>): AnyExecutor;
}

export interface HeldLaunch extends TaskLaunch {
  /** The room that the scheduler holds for it. */
  readonly held: Needs;
}

export interface PodNode extends NodeDescription {
  readonly traits?: NodeTraits;
  /** Its kubelet does not answer, so nothing is known of its tasks. */
  readonly unreachable?: boolean;
}

export type PodObservation =
  | { readonly type: "node"; readonly node: PodNode }
  /** A pod that takes room on a node, and is neither one of Muster's tasks nor reported as `pod`. */
  | { readonly type: "occupant"; readonly id: string; readonly node: string; readonly needs: Needs }
  | { readonly type: "occupantGone"; readonly id: string }
  /** A pod that another made and that names Muster: when it is first seen, and whenever any of this changes. */
  | { readonly type: "pod"; readonly pod: ObservedPod }
  | ObjectObservation
  /** `needs` may now answer differently for this job; with no job, for any. */
  | { readonly type: "needsChanged"; readonly jobId?: string };

export interface ObservedPod {
  /** Its UID. */
  readonly id: string;
  readonly name: string;
  readonly namespace: string;
  /** The same object for as long as nothing in it changes; pods that need the same may share one. */
  readonly needs: Needs;
  readonly workload: Workload;
  readonly gang?: Gang;
  /** What its gang or its room calls pods like it. */
  readonly member?: string;
  /** What it asks to be held for its whole application. */
  readonly room?: Room;
  /** It must wait until it or another pod of its job has declared `room`. */
  readonly isInTaskGroup?: boolean;
  readonly neverPreempts?: boolean;
  readonly role?: string;
  readonly image?: string;
  /** Why it must not be placed as it is: scheduling gates, a malformed declaration, what Muster cannot evaluate. */
  readonly obstacle?: { readonly reason: string; readonly message: string };
  readonly node?: string;
  readonly rawStatus: string;
  readonly startedAtMs?: number;
  /** Why its containers have not started, as in `taskWaiting`. */
  readonly waiting?: { readonly reason: string; readonly message: string; readonly stuck: boolean };
  /** It has finished, or is gone, and takes no room. One that was deleted before it finished was Evicted. */
  readonly end?: TaskEnd & { readonly atMs: number };
}

/** Pods of one job that are placed in one step. */
export interface Gang {
  /** Unique in the job. */
  readonly name: string;
  readonly size: number;
  /** How many of them must be of each `member`. */
  readonly members?: Readonly<Record<string, number>>;
}
