// What a queue is charged for a task, beyond what the task takes on its node.
import { modelIn } from "../../model/gpus.ts";
import { UNIT } from "../../model/quantity.ts";
import { inNodeGroup, PODS, splitResource } from "../../model/quota-resources.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeGroup, Shape } from "../types.ts";

export function countsPods(resource: string): boolean {
  return splitResource(resource).resource === PODS;
}

/** The caller must not change the vector. */
export function quotaFor(shape: Shape, nodeGroups: readonly NodeGroup[] | undefined, isPodCounted: boolean): Vector {
  if (!nodeGroups && !isPodCounted) return vectorOf(shape.resources);
  const amounts = new Map(shape.resources);
  if (isPodCounted && !shape.isSlice) amounts.set(PODS, UNIT);
  for (const [resource, amount] of [...amounts]) {
    const group = nodeGroups?.find(({ resources }) => resources?.includes(resource) ?? modelIn(resource) === undefined);
    if (group) amounts.set(inNodeGroup(resource, group.name), amount);
  }
  return Vector.from(amounts);
}
