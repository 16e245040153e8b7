import type { Amounts } from "./resources.ts";

/** What one task needs of a node. */
export interface Needs {
  /** With no zero amounts. */
  readonly resources: Amounts;
  readonly rules?: Rules;
}

/** Everything other than room that decides where a task may go. Plain JSON, so that equal rules can be told. */
export interface Rules {
  readonly nodeSelector?: Readonly<Record<string, string>>;
}

/** What a node has, other than room and labels, that rules look at. */
export interface NodeTraits {
  readonly maxTasks?: number;
}
