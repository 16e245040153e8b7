import type { Path } from "../../model/errors.ts";

export type ObjectState = "pending" | "running" | "suspended" | "succeeded" | "failed";

/** A kind of Kubernetes object that is a job. A path starts at the object, and `*` in it stands for each entry. */
export interface JobKind {
  /** Empty for the core group. */
  readonly group: string;
  /** Best first. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;

  readonly status: StatusSite;
  readonly roles: readonly RoleSite[];
  /** The labels in which a pod names its role, best first. With `only`, that value alone counts. */
  readonly roleLabels: readonly { readonly label: string; readonly only?: string }[];
  /** Where its pods' metadata and scheduler go, if that is not in its roles' templates. */
  readonly pods?: readonly PodSite[];
  /** Fields that would send its pods to another scheduler, whatever their templates say. */
  readonly overrides?: readonly Path[];
  /** Its controller writes pod specs that cannot be seen in the object. */
  readonly ownPodSpecs?: boolean;

  readonly suspend?: Path;
  readonly queue?: Path;
  /** How many of its pods must start together. */
  readonly minAvailable?: Path;
  readonly priorityClass?: Path;
  /** Seconds after its end until its own controller deletes it. */
  readonly ttlSeconds?: Path;
  /** Names the controller that runs it, if that is not the usual one. */
  readonly managedBy?: Path;
}

export interface StatusSite {
  /** Without one, the phase is the type of a condition that is true. */
  readonly phase?: Path;
  /** Among conditions, the first here that is true wins. */
  readonly states: Readonly<Record<string, ObjectState>>;
  /** With no condition to go by, it runs once this is set. */
  readonly started?: Path;
  readonly reason?: Path;
  readonly message?: Path;
}

/** Paths other than `at` start at the role. */
export interface RoleSite {
  readonly at: Path;
  /** The name, or the field that has it. Default: the last step to the role. */
  readonly name?: string | Path;
  /** Their product is how many of its pods there are at once. */
  readonly replicas?: readonly Factor[];
  /** A pod template. A Spark role has its own fields in place of one. */
  readonly template?: Path;
  /** Its pods are made only once others run. */
  readonly late?: boolean;
}

/** Paths other than `at` start at the site. */
export interface PodSite {
  readonly at: Path;
  /** Has `labels` and `annotations`. */
  readonly metadata: Path;
  readonly schedulerName: Path;
}

export interface Factor {
  readonly field: Path;
  /** What it is when the field is not set. Default: 1. */
  readonly unset?: number;
  readonly atMost?: Path;
}
