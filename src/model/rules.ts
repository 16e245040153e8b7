// Where a task may go, and where it would rather go. The meanings are those of Kubernetes.

export type Labels = Readonly<Record<string, string>>;

/**
 * Everything other than resources that decides where a task goes. Rules are plain JSON, so that they can be compared.
 */
export interface Rules {
  /** Why the task may go nowhere for now. */
  readonly obstacle?: Obstacle;
  readonly nodeSelector?: Labels;
  /** The scheduler sets `gpuModel` and `follows`, from a job's `gpuModels` and `topology`. */
  readonly gpuModel?: string;
  readonly follows?: JobAffinity;
  /** The scheduler sets this, from the job's queue. A node must be in every one. */
  readonly nodeGroups?: readonly { readonly name: string; readonly labels: readonly Requirement[] }[];
  /** A node must match one of these terms. */
  readonly nodeAffinity?: readonly NodeTerm[];
  readonly tolerations?: readonly Toleration[];
  readonly hostPorts?: readonly HostPort[];
  readonly claims?: readonly ClaimUse[];
  /**
   * The task must be near a task that all of these terms select. The first task of a group that selects itself is
   * excused.
   */
  readonly affinity?: readonly PeerTerm[];
  /** The task is never near a task that one of these terms selects, whichever came first. */
  readonly antiAffinity?: readonly PeerTerm[];
  readonly spread?: readonly Spread[];
  readonly preferredNodes?: readonly (NodeTerm & Weighted)[];
  /** A negative weight keeps the task away from the selected tasks. */
  readonly preferredPeers?: readonly (PeerTerm & Weighted)[];
  readonly preferredSpread?: readonly Spread[];
}

/** Keeps a task with the tasks of its job that are already placed. */
export interface JobAffinity {
  readonly job: string;
  /** The task stays in the placed tasks' domain of this topology key. */
  readonly topologyKey?: string;
  /** The task stays on the GPU model of the placed tasks of this group. */
  readonly group?: number;
}

export interface Obstacle {
  readonly reason: string;
  readonly message: string;
}

/** What other tasks' rules know a task by. */
export interface PodIdentity {
  readonly namespace: string;
  readonly labels: Labels;
  /** True if the task is being deleted, so it does not count towards a spread. */
  readonly terminating?: boolean;
}

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  readonly values?: readonly string[];
}

/** A node must meet every requirement of a term. */
export interface NodeTerm {
  readonly labels: readonly Requirement[];
  /** These requirements look at the node's name, whatever their key. */
  readonly name?: readonly Requirement[];
}

/** Selects tasks. Two nodes are near each other, in one domain, if they have the same value of `topologyKey`. */
export interface PeerTerm {
  readonly topologyKey: string;
  /** If this is absent, the term selects in all namespaces. */
  readonly namespaces?: readonly string[];
  readonly labels: readonly Requirement[];
}

export interface Spread extends PeerTerm {
  /** How many more of the selected tasks a domain may have than the emptiest one. */
  readonly maxSkew: number;
  /** With fewer domains than this, the emptiest counts as having none. */
  readonly minDomains: number;
  /** Whether nodes that the task's own selector and affinity, or the nodes' taints, rule out are left uncounted. */
  readonly honorsNodeAffinity: boolean;
  readonly honorsTaints: boolean;
}

interface Weighted {
  readonly weight: number;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

/** A field that a toleration lacks matches any value. */
export type Toleration = Partial<Taint>;

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  /** If this is absent, the port is taken on all of the node's addresses. */
  readonly ip?: string;
}

export interface ClaimUse {
  /** The claim, as `NAMESPACE/NAME`. */
  readonly claim: string;
  /** Who may use the claim at one time. If this is absent, anyone may. */
  readonly limit?: "oneTask" | "oneNode";
  /** Where the claim's volume can be reached: one term of each list must match. */
  readonly reach?: readonly (readonly NodeTerm[])[];
}

export function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function meetsAll(requirements: readonly Requirement[], labels: Labels): boolean {
  for (const requirement of requirements) if (!meets(requirement, labelOf(labels, requirement.key))) return false;
  return true;
}

export function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
    case "Lt": {
      const [actual, bound] = [toInteger(value), toInteger(values[0])];
      if (actual === undefined || bound === undefined) return false;
      return operator === "Gt" ? actual > bound : actual < bound;
    }
  }
}

function toInteger(text = ""): bigint | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const integer = BigInt(text);
  return BigInt.asIntN(64, integer) === integer ? integer : undefined;
}
