import { gpusIn, isGpu } from "../../model/gpus.ts";
import { toAmounts } from "../../model/resources.ts";
import type { Group } from "../../model/schemas/job.ts";
import type { PodToleration } from "../../model/schemas/node-group.ts";
import { keepNewest } from "../../runtime/newest.ts";
import type { Allocation, Shape } from "../../scheduler/types.ts";

const MOST_SHAPES_KEPT = 1000;
const known = new Map<string, Shape>();

/** Groups that request the same share one shape, and with it all that the scheduler has worked out about it. */
export function shapeOf(group: Group): Shape {
  const key = JSON.stringify([group.resources, group.nodeSelector]);
  const shape = known.get(key) ?? newShape(group);
  keepNewest(known.set(key, shape), MOST_SHAPES_KEPT);
  return shape;
}

function newShape({ resources, nodeSelector }: Group): Shape {
  const amounts = [...toAmounts(resources)].filter(([, amount]) => amount > 0n);
  return {
    resources: new Map(amounts.map(([resource, amount]) => [isGpu(resource) ? "gpu" : resource, amount])),
    rules: nodeSelector && { nodeSelector },
  };
}

/** The tolerations that a task's node groups give it. */
export function addedTolerations({ allocation }: { readonly allocation?: Allocation }): PodToleration[] | undefined {
  return allocation?.nodeGroups?.flatMap(({ tolerations = [] }) => tolerations);
}

/** The models that the group's GPUs may be of, best first. */
export function gpuModelsOf({ resources, gpuModels }: Group): readonly string[] | undefined {
  const { model } = gpusIn(resources);
  const names = model === undefined ? gpuModels : [model];
  return names && [...new Set(names.map((name) => name.toLowerCase()))];
}
