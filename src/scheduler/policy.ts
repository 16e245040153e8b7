import { parseDuration } from "../model/duration.ts";
import { lineage } from "../model/queue-path.ts";
import { toAmounts } from "../model/resources.ts";
import type { QueueSpec } from "../model/schemas/queue.ts";
import type { QueuePolicy } from "./types.ts";

/** The fields of a policy that a queue takes from the nearest above it, if it leaves them out. */
export const INHERITED = ["order", "preemption", "minRuntime"] as const;

export function policyOf(name: string, specOf: (queue: string) => QueueSpec | undefined): QueuePolicy {
  const specs = lineage(name).map(specOf);
  const inherited = <Field extends (typeof INHERITED)[number]>(field: Field): QueueSpec[Field] | undefined =>
    specs.find((spec) => spec?.[field] !== undefined)?.[field];
  const { min, max, weight = 1, maxRunningJobs, perUser } = specs[0] ?? {};
  return {
    name,
    min: toAmounts(min),
    max: toAmounts(max),
    weight,
    maxRunningJobs,
    perUser: perUser && { max: toAmounts(perUser.max), maxRunningJobs: perUser.maxRunningJobs },
    order: inherited("order"),
    preemption: inherited("preemption"),
    minRuntimeMs: parseDuration(inherited("minRuntime") ?? 0),
  };
}
