// The part of the contract in pods.ts that is about the objects that own or group pods: operators' job objects, and
// PodGroups.

import type { Needs } from "../model/needs.ts";
import type { Amounts } from "../model/resources.ts";
import type { Group } from "../model/schemas/job.ts";
import type { ObjectState } from "../model/schemas/job-kind.ts";
import type { Companion } from "../model/schemas/job-object.ts";
import type { SetTopology } from "../model/topology.ts";
import type { OwningJob, WaitReason } from "./owning-job.ts";

/** Names one object, and never a later one of the same name. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** A manifest of one of the kinds of job. */
export type ForeignObject = Readonly<Record<string, unknown>>;

export type ObjectObservation =
  /**
   * An object that concerns Muster is reported before its pods and its children, and whenever any of these fields
   * changes.
   */
  | { readonly type: "object"; readonly object: ObservedObject }
  /** With `isOthers`, the object is still there, and has turned out to be another scheduler's. */
  | { readonly type: "objectGone"; readonly id: string; readonly isOthers?: boolean }
  /** The cluster's kinds, runtimes or priority classes have changed, so questions about them may get new answers. */
  | { readonly type: "kindsChanged" };

export type ObservedObject = Owner | PodGroup;

interface Common {
  readonly ref: ObjectRef;
  readonly owningJob: OwningJob;
  /** The object's state, in its own words. */
  readonly rawStatus: string;
  /** True if the object has ended or been stopped, so no new job is made of it. */
  readonly isDormant: boolean;
  /** What is wrong with the object's declaration. */
  readonly obstacle?: { readonly reason: string; readonly message: string };
}

/** An object that makes pods, and decides how their job ends. */
export interface Owner extends Common {
  readonly type: "owner";
  /** The state is absent for a phase that is not known. */
  readonly state?: ObjectState;
  readonly reason?: string;
  readonly message?: string;
  readonly canSuspend: boolean;
  /** True if the object can give up its pods for a while, at no cost to its job. */
  readonly canBePreempted?: boolean;
  /** True if the object's pods are not meant to end. */
  readonly isEndless?: boolean;
  /** True if the object makes jobs on a schedule. Its time limit is for each of those. */
  readonly isSchedule?: boolean;
  /** True if the object is being deleted in a way that leaves its pods. */
  readonly orphansPods?: boolean;
  /** This changes with the object's spec. */
  readonly generation?: number;
  /** How many pods of each role the object has at once. */
  readonly roles: Readonly<Record<string, number>>;
  /** The `key` of the Workflow or the schedule that owns the object. */
  readonly parent?: string;
}

/** The pods of one role of an owner. */
export interface PodSet {
  readonly name: string;
  /** How many pods the role has at once, in each unit. */
  readonly replicas: number;
  /** How many of those must find resources before the owner's first pods are of use. */
  readonly needed: number;
  readonly needs: Needs;
  readonly topology?: SetTopology;
}

export interface PodGroup extends Common {
  readonly type: "group";
  /** The `name` of the gang that the group's pods form. */
  readonly gang: string;
  readonly size: number;
  readonly placeholder?: Placeholder;
}

/** A request for resources on behalf of pods that may not exist yet. */
export type Placeholder = PlaceholderByMember | PlaceholderInTotal;

export interface PlaceholderByMember {
  readonly type: "members";
  readonly members: readonly {
    readonly name: string;
    readonly count: number;
    readonly needs: Needs;
    readonly topology?: SetTopology;
  }[];
  /** How long the placeholder is kept with no pod coming for it. */
  readonly timeoutMs: number;
  /** What becomes of the job if the placeholder is not placed within `timeoutMs` either. By default the job waits. */
  readonly onTimeout?: "fail" | "loosen";
}

/**
 * A placeholder for a sum of resources, which says nothing of the pods' sizes. It is kept for as long as any of the
 * pods runs.
 */
export interface PlaceholderInTotal {
  readonly type: "total";
  readonly total: Amounts;
  /** The least number of pods that share the sum. */
  readonly pods: number;
  readonly timeoutMs?: number;
}

export interface GroupStatus {
  /** admitted: the group's pods may be made. placed: enough of them have nodes. */
  readonly phase: "waiting" | "admitted" | "placed" | "running" | "succeeded" | "failed";
  readonly running: number;
  readonly succeeded: number;
  readonly failed: number;
  readonly why?: Pick<WaitReason, "reason" | "message">;
}

export interface CarriedObject {
  readonly namespace: string;
  readonly object: ForeignObject;
  readonly companions: readonly Companion[];
}

export interface ObjectSubmission extends CarriedObject {
  readonly jobId: string;
  readonly queue: string;
  readonly timeLimit?: string;
}

/** `preempt` suspends an object until its turn comes again. `readmit` undoes that, and no other suspension. */
export type ObjectChange = "suspend" | "resume" | "stop" | "preempt" | "readmit";

/** A write that the cluster refused, and that changed nothing. An `invalid` write will not succeed later either. */
export interface ObjectRefusal {
  readonly type: "refused" | "invalid";
  readonly message: string;
}

/** Each action is safe to repeat, and throws if it is not known what came of it. */
export interface ObjectActions {
  /** The namespace for jobs whose queue names none. */
  readonly namespace: string;
  /** Why the cluster cannot run such an object; undefined if it can. It does no I/O. */
  whyNot(carried: CarriedObject): string | undefined;
  /** The object's groups, where those depend on what is in the cluster. It does no I/O. */
  groups(carried: CarriedObject): readonly Pick<Group, "name" | "replicas" | "image" | "resources">[] | undefined;
  /** The PriorityClass of the object's pods, where that depends on what is in the cluster. It does no I/O. */
  priorityClassOf(carried: CarriedObject): string | undefined;
  /** What a pod of each role will need, where the object says. It does no I/O. */
  needs(carried: CarriedObject): ReadonlyMap<string, Needs>;
  /** The pods that an owner which has been reported makes, as it says now. It does no I/O. */
  podSets(ownerId: string): readonly PodSet[];
  /** Creates the object, and resolves once it has been reported, with `job/ID` for its key. */
  create(submission: ObjectSubmission): Promise<ObjectRefusal | undefined>;
  /** Resolves once the object has been reported, if an earlier `create` made it. */
  find(submission: ObjectSubmission): Promise<void>;
  /** Resolves once the change has been reported. `stop` leaves the object dormant or gone. */
  change(ref: ObjectRef, change: ObjectChange): Promise<ObjectRefusal | undefined>;
  /** Deletes the objects that have not been restarted, and their pods. It keeps the pods' logs as the job's. */
  remove(jobId: string, refs: readonly ObjectRef[]): Promise<void>;
  /** Writes a PodGroup's status. It may be late, and yields to binds. */
  showGroup(id: string, status: GroupStatus): void;
}
