import { type Amounts, addTo } from "../../../../model/resources.ts";
import type { Portion } from "../../../../scheduler/slices.ts";
import type { LiveTask } from "../../../jobs/index.ts";

/** What is left of a placeholder, as pods are counted into it. */
export interface Remainder {
  /** Counts the pod in. Returns false if nothing that is left is for such a pod. */
  take(task: LiveTask): boolean;
  /** Equal remainders have equal keys, and an empty one has "". */
  key(): string;
  total(): Amounts;
  parts(): Portion[];
}

export function totalOfParts(parts: readonly Portion[]): Amounts {
  const total = new Map<string, bigint>();
  for (const { shape, count } of parts) addTo(total, shape.resources, count);
  return total;
}
