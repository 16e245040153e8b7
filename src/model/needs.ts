import type { Amounts } from "./resources.ts";
import type { PodIdentity, Rules, Taint } from "./rules.ts";

export type { Rules } from "./rules.ts";

/** What one task needs of a node. */
export interface Needs {
  /** With no zero amounts. */
  readonly resources: Amounts;
  readonly rules?: Rules;
  /** Without one, no rule about peers selects the task. */
  readonly identity?: PodIdentity;
  /** It stands for no task, but for a piece of a sum of resources. Only messages care. */
  readonly isSlice?: boolean;
}

/** What a node has, other than room and labels, that rules look at. */
export interface NodeTraits {
  readonly maxTasks?: number;
  readonly taints?: readonly Taint[];
  /** A cordon is all that makes it unschedulable, so it still takes tasks that tolerate one. */
  readonly cordoned?: boolean;
}
