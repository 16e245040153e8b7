import type { Path } from "../../model/errors.ts";
import type { ObjectState } from "../../model/schemas/job-kind.ts";

export type { ObjectState };

/** A kind of Kubernetes object that is a job. A path starts at the object, and `*` in it stands for each entry. */
export interface JobKind {
  /** The API group, which is empty for the core group. */
  readonly group: string;
  /** The API versions, the preferred one first. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;

  readonly status: StatusSite;
  /** True if the object's pods are not meant to end. */
  readonly isEndless?: boolean;

  readonly roles: readonly RoleSite[];
  /** The labels in which a pod names its role, best first. */
  readonly roleLabels: readonly RoleLabel[];
  /** The role of a pod that has none of those labels. */
  readonly otherRole?: string;
  /** The label of a pod that tidies up while the object is being deleted, and so must run after its job has ended. */
  readonly cleanUp?: { readonly label: string; readonly value: string };
  /** The label in which a pod names the object, for kinds whose pods' owner references do not lead to it. */
  readonly ownerLabel?: string;
  /** Where the pods' metadata and scheduler go, if that is not in the roles' templates. */
  readonly pods?: readonly PodSite[];
  /** Further places with labels and annotations for some of the pods. */
  readonly podMetadata?: readonly Path[];
  /** Fields that would send the object's pods to another scheduler, whatever their templates say. */
  readonly overrides?: readonly Path[];
  /** True if the kind's controller writes pod specs that cannot be seen in the object. */
  readonly ownPodSpecs?: boolean;

  /** The kind of the object that this one makes to run its pods. That object's sizes count once it exists. */
  readonly delegate?: string;
  /** True if the pods are described in a TrainingRuntime that the object names. */
  readonly hasRuntime?: boolean;
  /** The list of the objects that this one wraps. Their pods are its pods. */
  readonly components?: Path;
  /** The object that this one makes on a schedule, and where it keeps that object's metadata and spec. */
  readonly schedules?: { readonly kind: JobKind; readonly metadata: Path; readonly spec: Path };
  /** True if each job object that this one owns is a job of its own. */
  readonly hasChildren?: boolean;

  /** True if the pods start one by one unless the object asks for a gang. */
  readonly isArray?: boolean;
  /** True if the pods that run are of use even while others are missing. */
  readonly survivesLoss?: boolean;
  /** The roles describe one unit, which is a gang by itself. The object has `count` units, and `label` names a pod's. */
  readonly units?: { readonly count: Path; readonly label: string };
  /** Exclusive placement: each leader takes a topology domain, and its followers are made once it is bound. */
  readonly exclusive?: Guard & { readonly label: string };
  /** The field that says how many of the object's pods must start together. */
  readonly minAvailable?: Path;
  /** The field from which the object's controller makes a PodGroup of Kubernetes' own. */
  readonly scheduling?: Path;

  readonly suspend?: Path;
  /** A flag that must be true while the object is suspended. */
  readonly suspendNeeds?: Path;
  /** The object cannot be suspended if this field is set. */
  readonly suspendExcludes?: Path;
  /** How the object is stopped, for a kind whose pods run on while it is suspended. */
  readonly stop?: { readonly field: Path; readonly value: string };
  /** How its controller marks a pod that it deletes itself, so as not to take the pod's end for a failure. */
  readonly ownDeletion?: { readonly setsAnnotation?: string; readonly dropsFinalizer?: string };
  readonly queue?: Path;
  readonly priorityClass?: Path;
  /** The field that gives the seconds from the object's end until its own controller deletes it. */
  readonly ttlSeconds?: Path;
  /** The field that names the object's controller, if that is not the usual one. */
  readonly managedBy?: Path;
}

export interface StatusSite {
  /** The field that has the phase. Without one, the phase is the type of a condition that is true. */
  readonly phase?: Path;
  /** The state that each phase means. Among conditions, the first here that is true wins. */
  readonly states: Readonly<Record<string, ObjectState>>;
  /** A second field that tells how the object ended, for a phase that only says that it has. */
  readonly outcome?: { readonly field: Path; readonly states: Readonly<Record<string, ObjectState>> };
  /** With no condition to go by, the object counts as running once this field is set. */
  readonly started?: Path;
  readonly reason?: Path;
  readonly message?: Path;
  /** The fields that tell of pods that will not be made again: a count, or ranges of indexes such as `1,3-5`. */
  readonly finished?: readonly Path[];
}

/** Where an object describes a role. Paths other than `at` start at the role, or with `ROOT` at the object. */
export interface RoleSite extends Guard {
  readonly at: Path;
  /** The name, or the field that has it. Default: the last step to the role. */
  readonly name?: string | Path;
  /** The product of these factors is how many pods the role has at once. */
  readonly replicas?: readonly Factor[];
  /** How many pods the role needs, where it can do with fewer than it has. */
  readonly least?: Guard & { readonly replicas: readonly Factor[] };
  /** Under exclusive placement, how many of the role's pods are leaders. */
  readonly leaders?: readonly Factor[];
  /** The path of the role's pod template. A Spark role has its own fields in place of one. */
  readonly template?: Path;
  /** The one container of the template that the controller uses if the object has none. */
  readonly defaultContainer?: { readonly name: string; readonly image: Path; readonly resources: object };
  /** The containers and init containers that the controller adds to the template's. */
  readonly sidecars?: readonly AddedContainer[];
  readonly initContainers?: readonly AddedContainer[];
  /** The role's pods are made only once others run. */
  readonly later?: Guard;
  /** The role's pods are made only once others have ended. */
  readonly last?: Guard;
  /** True if the role's pods may be deleted one by one at no cost to the job. */
  readonly isExpendable?: boolean;
}

export interface AddedContainer extends Guard {
  readonly defaults: object;
  /** The field that overrides the default resources. */
  readonly resources?: Path;
}

export interface RoleLabel {
  readonly label: string;
  /** The one value that counts, and the role that it means. */
  readonly only?: readonly [value: string, role: string];
}

/** Where an object has its pods' metadata and scheduler. Paths other than `at` start at the site. */
export interface PodSite {
  readonly at: Path;
  /** The path of the mapping that has `labels` and `annotations`. */
  readonly metadata: Path;
  readonly schedulerName: Path;
}

export interface Factor {
  readonly field: Path;
  /** The factor's value when the field is not set. The default is 1. */
  readonly unset?: number;
  readonly atMost?: Path;
  /** This wins over `atMost`. */
  readonly atLeast?: Path;
  readonly less?: number;
}

/** A guard holds if any condition in `when` does, or it has no `when`, and none in `unless` does. */
export interface Guard {
  readonly when?: readonly Condition[];
  readonly unless?: readonly Condition[];
}

export interface Condition {
  readonly field: Path;
  /** The values that meet the condition. By default any does but false and an empty one. */
  readonly is?: readonly string[];
  /** The condition is for the role of this name alone. */
  readonly role?: string;
  /** The condition is not for the first role of a list. */
  readonly exceptFirst?: boolean;
}

/** As the first step of a role's path, this leads back to the object. */
export const ROOT = "$";
