// The labels that name a priority class.
import { KAI_QUEUES } from "./queues.ts";
import type { Marked } from "./values.ts";

export const WORKLOAD_CLASS = "kueue.x-k8s.io/priority-class";
export const KAI_CLASS = "priorityClassName";

export function workloadClassOn({ labels }: Marked): string | undefined {
  return labels?.[WORKLOAD_CLASS] || undefined;
}

/** KAI's label has no prefix, so it counts only beside KAI's queue. */
export function kaiClassOn({ labels = {} }: Marked): string | undefined {
  const name = labels[KAI_CLASS];
  return name && KAI_QUEUES.some((key) => key in labels) ? name : undefined;
}
