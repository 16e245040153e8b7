// What a waiting task counts for in its queue. Its GPU model and its node groups are not chosen yet, so it counts under
// each that it may be charged to.
import { GPU, modelResource } from "../../model/gpus.ts";
import { limitedModels } from "../devices/model-choices.ts";
import { alternativesFor, whyNotIn } from "../requests/node-groups.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeGroup, QueuePolicy, Shape } from "../types.ts";
import { quotaFor } from "./counting.ts";

/** A queue gets a new list of policies whenever one of them changes. */
const known = new WeakMap<readonly QueuePolicy[], Known>();

interface Known {
  readonly limited: readonly string[];
  /** By the shape, and then by the models that the task names. */
  readonly vectors: WeakMap<Shape, Map<string, Vector>>;
}

/** A task that names no model counts under those that its queues limit. The caller must not change the vector. */
export function pendingFor(
  shape: Shape,
  gpuModels: readonly string[] | undefined,
  policies: readonly QueuePolicy[],
): Vector {
  const nodeGroups = policies[0]?.nodeGroups;
  if (!nodeGroups && !shape.resources.has(GPU)) return vectorOf(shape.resources);
  const { limited, vectors } = knownFor(policies);
  if (!nodeGroups && !gpuModels && limited.length === 0) return vectorOf(shape.resources);
  const byModels = vectors.get(shape) ?? new Map<string, Vector>();
  const key = gpuModels?.join() ?? "";
  let vector = byModels.get(key);
  if (!vector) {
    vector = underEach(shape, gpuModels?.map(modelResource) ?? limited, nodeGroups ?? []);
    vectors.set(shape, byModels.set(key, vector));
  }
  return vector;
}

function knownFor(policies: readonly QueuePolicy[]): Known {
  let found = known.get(policies);
  if (!found) {
    found = { limited: policies.flatMap(limitedModels), vectors: new WeakMap() };
    known.set(policies, found);
  }
  return found;
}

function underEach(shape: Shape, models: readonly string[], nodeGroups: readonly NodeGroup[]): Vector {
  const amounts = new Map(shape.resources);
  const gpu = amounts.get(GPU);
  if (gpu) for (const model of models) amounts.set(model, gpu);
  for (const group of alternativesFor(shape, nodeGroups).flat()) {
    if (whyNotIn(group, shape)) continue;
    for (const [resource, amount] of quotaFor(shape, [group], false).amounts) amounts.set(resource, amount);
  }
  return Vector.from(amounts);
}
