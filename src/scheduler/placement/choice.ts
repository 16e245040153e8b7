import { type Bucket, sizeOf } from "../nodes/free-resources.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";

/** How many buckets of nodes are weighed for one task, however large the cluster. */
const MOST_WEIGHED = 32;

/**
 * Visits nodes that fit the task, best first, until `visit` returns true. First come those where the task leaves the
 * most of the devices usable, and then all, fullest first. A node may be visited twice.
 */
export function visitBestFirst(
  { index, packing }: NodePool,
  shape: Shape,
  among: readonly NodeInfo[] | undefined,
  visit: (node: NodeInfo) => boolean,
): void {
  if (packing.isInformed) {
    const size = sizeOf(shape);
    const needs = vectorOf(shape.resources);
    const buckets = index.sample(size, among, MOST_WEIGHED);
    const losses = buckets.length > 1 ? buckets.map((bucket) => packing.loss(bucket, size)) : [0];
    for (let left = buckets.length; left > 0; left--) {
      const at = positionOfLeast(losses);
      const { free, nodes } = buckets[at] as Bucket<NodeInfo>;
      if (free.covers(needs) && nodes.some(visit)) return;
      losses[at] = Number.POSITIVE_INFINITY;
    }
  }
  index.search(shape, among, visit);
}

/** Returns the position of the least number, and of the first among equals. */
function positionOfLeast(numbers: readonly number[]): number {
  let least = 0;
  for (let at = 1; at < numbers.length; at++) if ((numbers[at] as number) < (numbers[least] as number)) least = at;
  return least;
}
