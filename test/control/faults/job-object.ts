// An object that an operator makes pods for, and how the executor reports it.
import type { GroupStatus, OwningJob } from "../../../src/executors/pods.ts";
import { toAmounts } from "../../../src/model/resources.ts";
import type { Work } from "./scene.ts";
import { NEEDS, type Pod } from "./shaky-cluster.ts";

export const NAMESPACE = "ns";

export interface JobObject {
  readonly uid: string;
  readonly work: Work;
  /** How many pods it keeps going. Each takes one CPU. */
  readonly size: number;
  readonly priority: number;
  /**
   * PodGroup: it has one with `minResources`, and makes no pod until that is admitted. task groups: its first pod
   * declares the others, which are made once that runs.
   */
  readonly placeholder?: "PodGroup" | "task groups";
  /** How long its placeholder is kept with no pod coming for it. */
  readonly timeoutMs: number;
  readonly onTimeout?: "fail" | "loosen";
  readonly canSuspend: boolean;
  readonly ttl?: string;
  /** The job that it was submitted as. */
  readonly jobId?: string;
  readonly pods: Pod[];
  /** How it has ended. `phase` follows when its operator gets round to it. */
  outcome?: "succeeded" | "failed";
  phase: "pending" | "running" | "succeeded" | "failed";
  /** As in Kubeflow, it has its PodGroup only while it wants pods, and gets a new one when it is resumed. */
  podGroup?: { readonly uid: string; phase?: GroupStatus["phase"] };
  /** When Muster let it make pods, until all of them have had a node or it has stopped wanting them. */
  admittedAtMs?: number;
  isSuspended?: boolean;
  /** It has the mark of being suspended only until its turn comes. */
  isPreempted?: boolean;
  /** A user has had Muster suspend or resume it. */
  wasSteered?: boolean;
  isStopped?: boolean;
  isGone?: boolean;
  /** Something other than a user's request to the present server has had a say in whether it runs. */
  wasOverruled?: boolean;
  /** The last request to stop it came from a server that had died meanwhile. */
  wasStoppedLate?: boolean;
}

export function isOver({ outcome, isStopped, isGone }: JobObject): boolean {
  return Boolean(outcome || isStopped || isGone);
}

export function wantsPods(object: JobObject): boolean {
  return !isOver(object) && !object.isSuspended;
}

export function isDormant({ phase, isStopped = false }: JobObject): boolean {
  return phase === "succeeded" || phase === "failed" || isStopped;
}

/** The owner of a bare gang is of a kind that Muster does not follow, so only its pods are reported. */
export function newsOfObject(object: JobObject): object[] {
  if (object.work.kind === "bare gang") return [];
  return [object.isGone ? { type: "objectGone", id: object.uid } : { type: "object", object: ownerOf(object) }];
}

export function newsOfPodGroup(object: JobObject): object[] {
  return object.podGroup ? [{ type: "object", object: podGroupOf(object) }] : [];
}

export function podFieldsOf(object: JobObject, index: number): object {
  const { uid, work, size, placeholder, timeoutMs, onTimeout } = object;
  const gang = work.gang === undefined ? undefined : { name: uid, size };
  const fields = { namespace: NAMESPACE, owningJob: owningJobOf(object), gang, role: "worker" };
  if (placeholder !== "task groups") return fields;
  if (index > 0) return { ...fields, member: "executor", isInTaskGroup: true };
  const members = [
    { name: "driver", count: 1, needs: NEEDS[1] },
    { name: "executor", count: size - 1, needs: NEEDS[1] },
  ];
  return {
    ...fields,
    member: "driver",
    isInTaskGroup: true,
    placeholder: { type: "members", members, timeoutMs, onTimeout },
  };
}

function owningJobOf({ uid, work, priority, ttl, jobId }: JobObject): OwningJob {
  const { name, queue, kind } = work;
  const key = jobId === undefined ? uid : `job/${jobId}`;
  const owner = kind === "bare gang" ? { kind: "Set" } : { kind: "PyTorchJob", isFollowed: true };
  return { key, name, ownerId: uid, queue, priority, ttl, ...owner };
}

function ownerOf(object: JobObject) {
  const { uid, work, size, phase, isSuspended, canSuspend } = object;
  const hasEnded = phase === "succeeded" || phase === "failed";
  return {
    type: "owner",
    ref: { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", namespace: NAMESPACE, name: work.name, uid },
    owningJob: owningJobOf(object),
    rawStatus: phase,
    isDormant: isDormant(object),
    state: isSuspended && !hasEnded ? "suspended" : phase,
    canSuspend,
    canBePreempted: canSuspend,
    roles: { worker: size },
  };
}

function podGroupOf(object: JobObject) {
  const { uid, work, size, podGroup, timeoutMs } = object;
  const { phase = "" } = podGroup;
  const type = { apiVersion: "scheduling.volcano.sh/v1beta1", kind: "PodGroup" };
  return {
    type: "group",
    ref: { ...type, namespace: NAMESPACE, name: work.name, uid: podGroup.uid },
    owningJob: owningJobOf(object),
    rawStatus: phase,
    isDormant: !["", "waiting", "admitted"].includes(phase),
    gang: uid,
    size,
    placeholder: { type: "total", total: toAmounts({ cpu: size }), pods: size, timeoutMs },
  };
}
