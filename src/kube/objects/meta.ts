export type Strings = Record<string, string>;

/** Resource names to quantities, such as `{ cpu: "500m" }`. */
export type ResourceList = Record<string, string>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generateName?: string;
  generation?: number;
  finalizers?: string[];
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Strings;
  annotations?: Strings;
  ownerReferences?: OwnerReference[];
}

/** An object as the server returns it. The items of a list of a built-in kind have no `apiVersion` or `kind`. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** An object of a kind that has no type here. */
export type AnyObject = KubeObject & Record<string, unknown>;

/** An object to create: the server fills in the rest of its metadata. */
export type Draft<T extends KubeObject> = { [Field in keyof T as Exclude<Field, "metadata">]?: T[Field] } & {
  metadata: Partial<ObjectMeta>;
};

/** Names one object. An object's `metadata` will do. */
export interface Ref {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
}

/** Names one object, and never a later one of the same name. */
export interface ExactRef extends Ref {
  readonly uid: string;
}

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface SelectorRequirement {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Strings;
  matchExpressions?: SelectorRequirement[];
}

export interface List<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

export interface KubeStatus {
  code?: number;
  reason?: string;
  message?: string;
  details?: {
    name?: string;
    kind?: string;
    causes?: { reason?: string; message?: string; field?: string }[];
  };
}

export type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED"; object: T }
  | { type: "BOOKMARK"; object: { metadata: { resourceVersion: string } } };
