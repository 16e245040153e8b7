// The later tasks of a job stay in the domain, and on the GPU model, of the tasks that are placed already.
import { modelResource } from "../../model/gpus.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { Shape } from "../types.ts";
import { hasGpuModel } from "./node-rules.ts";

/** Returns the domain that the task must go to, if its job has one. */
export function domainFollowed(pool: NodePool, { rules }: Shape): { key: string; name: string } | undefined {
  const key = rules?.follows?.topologyKey;
  if (!rules?.follows || key === undefined) return undefined;
  for (const node of pool.allocations.ofJob(rules.follows.job).values()) {
    const name = node.label(key);
    if (name !== undefined) return { key, name };
  }
  return undefined;
}

/** Whether the shape is for another GPU model than the one that its group is on. */
export function leavesItsModel(pool: NodePool, { rules }: Shape): boolean {
  if (rules?.gpuModel === undefined || rules.follows?.group === undefined) return false;
  for (const [{ group, shape }, node] of pool.allocations.ofJob(rules.follows.job)) {
    if (group !== rules.follows.group) continue;
    return !(shape.resources.has(modelResource(rules.gpuModel)) && hasGpuModel(node, rules.gpuModel));
  }
  return false;
}
