import type { Path } from "../../model/errors.ts";

export type ObjectState = "pending" | "running" | "suspended" | "succeeded" | "failed";

/** A kind of Kubernetes object that is a job. A path starts at the object, and `*` in it stands for each entry. */
export interface JobKind {
  /** The API group, which is empty for the core group. */
  readonly group: string;
  /** The API versions, the preferred one first. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;

  readonly status: StatusSite;
  readonly roles: readonly RoleSite[];
  /** The labels in which a pod names its role, best first. With `only`, that value alone counts. */
  readonly roleLabels: readonly { readonly label: string; readonly only?: string }[];
  /** Where the pods' metadata and scheduler go, if that is not in the roles' templates. */
  readonly pods?: readonly PodSite[];
  /** Fields that would send the object's pods to another scheduler, whatever their templates say. */
  readonly overrides?: readonly Path[];
  /** True if the kind's controller writes pod specs that cannot be seen in the object. */
  readonly ownPodSpecs?: boolean;

  readonly suspend?: Path;
  readonly queue?: Path;
  /** The field that says how many of the object's pods must start together. */
  readonly minAvailable?: Path;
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
  /** With no condition to go by, the object counts as running once this field is set. */
  readonly started?: Path;
  readonly reason?: Path;
  readonly message?: Path;
}

/** Where an object describes a role. Paths other than `at` start at the role. */
export interface RoleSite {
  readonly at: Path;
  /** The name, or the field that has it. Default: the last step to the role. */
  readonly name?: string | Path;
  /** The product of these factors is how many pods the role has at once. */
  readonly replicas?: readonly Factor[];
  /** The path of the role's pod template. A Spark role has its own fields in place of one. */
  readonly template?: Path;
  /** True if the role's pods are made only once others run. */
  readonly late?: boolean;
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
}
