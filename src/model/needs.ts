import type { Amounts } from "./resources.ts";
import type { PodIdentity, Rules, Taint } from "./rules.ts";

export type { Rules } from "./rules.ts";

/** What one task needs of a node. */
export interface Needs {
  /** The task's request, which has no zero amounts. */
  readonly resources: Amounts;
  readonly rules?: Rules;
  /** Without an identity, no rule about peers selects the task. */
  readonly identity?: PodIdentity;
  /** True if these needs stand for no task, but for a piece of a sum of resources. Only messages depend on this. */
  readonly isSlice?: boolean;
}

/** What a node has, other than capacity and labels, that rules look at. */
export interface NodeTraits {
  readonly maxTasks?: number;
  readonly taints?: readonly Taint[];
  /** True if only a cordon makes the node unschedulable, so that it still takes tasks that tolerate one. */
  readonly cordoned?: boolean;
}
