// Where a task may go, and where it would rather go. The meanings are those of Kubernetes.

export type Labels = Readonly<Record<string, string>>;

/** Everything other than room that decides where a task goes. Plain JSON, so that equal rules can be told. */
export interface Rules {
  /** It may go nowhere for now. */
  readonly obstacle?: Obstacle;
  readonly nodeSelector?: Labels;
  /** The scheduler sets these two, from a job's `gpuModels` and `topology`. */
  readonly gpuModel?: string;
  readonly follows?: JobAffinity;
  /** One of them must match. */
  readonly nodeAffinity?: readonly NodeTerm[];
  readonly tolerations?: readonly Toleration[];
  readonly hostPorts?: readonly HostPort[];
  readonly claims?: readonly ClaimUse[];
  /** It must be near a task that all of them select. The first of a group that selects itself is excused. */
  readonly affinity?: readonly PeerTerm[];
  /** It is never near a task that one of them selects, whichever came first. */
  readonly antiAffinity?: readonly PeerTerm[];
  readonly spread?: readonly Spread[];
  readonly preferredNodes?: readonly (NodeTerm & Weighted)[];
  /** A negative weight keeps away. */
  readonly preferredPeers?: readonly (PeerTerm & Weighted)[];
  readonly preferredSpread?: readonly Spread[];
}

/** A task stays with those of its job that have room already. */
export interface JobAffinity {
  readonly job: string;
  /** In their domain. */
  readonly topologyKey?: string;
  /** On the GPU model of those in this group. */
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
  /** It is on its way out, so it does not count towards a spread. */
  readonly terminating?: boolean;
}

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  readonly values?: readonly string[];
}

/** All of it must match. */
export interface NodeTerm {
  readonly labels: readonly Requirement[];
  /** These look at the node's name, whatever their key. */
  readonly name?: readonly Requirement[];
}

/** Selects tasks. Two nodes are near each other, in one domain, if they have the same value of `topologyKey`. */
export interface PeerTerm {
  readonly topologyKey: string;
  /** Absent means all. */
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

/** What is absent matches anything. */
export type Toleration = Partial<Taint>;

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  /** Absent means all of the node's addresses. */
  readonly ip?: string;
}

export interface ClaimUse {
  /** `NAMESPACE/NAME`. */
  readonly claim: string;
  /** Who may use it at one time. Absent means anyone. */
  readonly limit?: "oneTask" | "oneNode";
  /** Where its volume can be reached: one term of each list must match. */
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
