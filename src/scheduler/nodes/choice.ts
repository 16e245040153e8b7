import { vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";
import type { Node } from "./node.ts";
import type { Pool } from "./pool.ts";
import { sizeOf } from "./room.ts";
import type { Bucket } from "./room-index.ts";

/** How many kinds of room are weighed for one task, however large the cluster. */
const MOST_WEIGHED = 32;

/**
 * Visits nodes that have room for the task, best first, until `visit` answers true: those where it leaves the most GPU
 * usable, and then all, fullest first. A node may be visited twice.
 */
export function visitBestFirst(
  { index, packing }: Pool,
  { resources }: Shape,
  among: readonly Node[] | undefined,
  visit: (node: Node) => boolean,
): void {
  if (packing.isInformed) {
    const size = sizeOf(resources);
    const needs = vectorOf(resources);
    const buckets = index.sample(size, among, MOST_WEIGHED);
    const losses = buckets.length > 1 ? buckets.map((bucket) => packing.loss(bucket, size)) : [0];
    for (let left = buckets.length; left > 0; left--) {
      const at = positionOfLeast(losses);
      const { free, nodes } = buckets[at] as Bucket;
      if (free.covers(needs) && nodes.some(visit)) return;
      losses[at] = Number.POSITIVE_INFINITY;
    }
  }
  index.search(resources, among, visit);
}

/** The first among equals. */
function positionOfLeast(numbers: readonly number[]): number {
  let least = 0;
  for (let at = 1; at < numbers.length; at++) if ((numbers[at] as number) < (numbers[least] as number)) least = at;
  return least;
}
