import { WHOLE } from "../../model/devices/device.ts";
import { GPU } from "../../model/gpus.ts";
import { type Amounts, amountsKey } from "../../model/resources.ts";
import { type FreeDevice, placesAmong } from "../devices/amounts.ts";
import { insertAt, insertSorted, order, positionOf, removeFrom } from "../structures/sorted.ts";
import { type Vector, vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";
import { type Bucket, type FreeResources, sizeOf, type TaskSize } from "./free-resources.ts";
import type { NodeInfo } from "./node.ts";

type NodeBucket = Bucket<NodeInfo>;

/** Buckets with about as much free GPU, in the order of their free cpu and then memory. */
interface Tier {
  readonly rank: number;
  readonly buckets: NodeBucket[];
}

/** The scarcest resource is first, so that GPU nodes are filled one at a time, and last by tasks that need no GPU. */
const PACKING_ORDER = [GPU, "cpu", "memory"];
/** Tiers tell the largest free share of a device in so many steps. */
const SHARE_STEPS = 10;
/** How far a sample looks past buckets that lack something other than cpu. */
const MOST_SKIPPED = 8;

export function compareSize(a: Amounts, b: Amounts): number {
  for (const resource of PACKING_ORDER) {
    const [left, right] = [a.get(resource) ?? 0n, b.get(resource) ?? 0n];
    if (left !== right) return left < right ? -1 : 1;
  }
  return 0;
}

/** Nodes by their free resources, fullest first. Nodes that are alike are looked at once, however many there are. */
export class FreeIndex {
  readonly #tiers: Tier[] = [];

  add(node: NodeInfo, free: Vector): void {
    const devices = node.devices.available;
    const rank = rankOf(devices);
    const cpu = free.roughly("cpu");
    const memory = free.roughly("memory");
    const fresh = { rank, free, cpu, memory, devices, weighed: undefined, nodes: [node] };
    const { buckets } = this.#tierFor(fresh);
    const at = positionOf(buckets, fresh, compareBuckets);
    const found = buckets[at];
    node.bucket = found && compareBuckets(found, fresh) === 0 ? found : fresh;
    if (node.bucket === fresh) insertAt(buckets, at, fresh);
    else insertSorted(node.bucket.nodes, node, compareNames);
  }

  /** Takes the node out. Returns the free resources under which it was indexed, if it was. */
  delete(node: NodeInfo): Vector | undefined {
    const { bucket } = node;
    if (!bucket) return undefined;
    node.bucket = undefined;
    if (bucket.nodes.length > 1) removeFrom(bucket.nodes, node);
    else this.#close(bucket);
    return bucket.free;
  }

  /** Nodes with equal free resources have the same key. */
  freeKey({ bucket }: NodeInfo): string | undefined {
    if (!bucket) return undefined;
    const shares = bucket.devices.filter(({ free }) => free < WHOLE).map(({ model, free }) => `${model}:${free}`);
    return `${amountsKey(bucket.free.amounts)} ${shares}`;
  }

  /** Says how many tasks of the shape fit on the node by amounts. Their claims may allow fewer. */
  places({ bucket, slots }: NodeInfo, shape: Shape): number {
    if (!bucket) return 0;
    return Math.min(
      slots,
      placesAmong(bucket.devices, sizeOf(shape)),
      bucket.free.timesCovered(vectorOf(shape.resources)),
    );
  }

  /** Visits the nodes that have the amounts for a task, of all or of those given, fullest first, until `visit` returns true. */
  search(shape: Shape, among: readonly NodeInfo[] | undefined, visit: (node: NodeInfo) => boolean): void {
    const size = sizeOf(shape);
    const needs = vectorOf(shape.resources);
    for (const { rank, buckets } of among ? [this.#tierOf(among, size)] : this.#tiers) {
      if (rank < leastRank(size)) continue;
      for (let at = among ? 0 : firstWithCpu(buckets, size.cpu); at < buckets.length; at++) {
        const bucket = buckets[at] as NodeBucket;
        if (mayFit(bucket, size) && bucket.free.covers(needs) && bucket.nodes.some(visit)) return;
      }
    }
  }

  /**
   * Returns about `most` buckets with the cpu, memory and GPUs for a task, fullest first. If there are more, it takes
   * some from each tier, evenly spaced from the tightest fit to the loosest.
   */
  sample(size: TaskSize, among: readonly NodeInfo[] | undefined, most: number): NodeBucket[] {
    const least = leastRank(size);
    const tiers = (among ? [this.#tierOf(among, size)] : this.#tiers).filter(({ rank }) => rank >= least);
    const found: NodeBucket[] = [];
    const quota = Math.max(Math.floor(most / tiers.length), 2);
    for (const { buckets } of tiers) {
      let at = among ? 0 : firstWithCpu(buckets, size.cpu);
      const last = buckets.length - 1;
      for (let left = quota, skipped = 0; at <= last && left > 0; ) {
        const bucket = buckets[at] as NodeBucket;
        const doesFit = mayFit(bucket, size);
        if (doesFit) found.push(bucket);
        if (!doesFit && skipped++ < MOST_SKIPPED) {
          at++;
          continue;
        }
        skipped = 0;
        at += Math.max(Math.floor((last - at) / Math.max(--left, 1)), 1);
      }
    }
    return found;
  }

  #tierFor(bucket: NodeBucket): Tier {
    const at = positionOf<Pick<Tier, "rank">>(this.#tiers, bucket, compareRanks);
    if (this.#tiers[at]?.rank !== bucket.rank) insertAt(this.#tiers, at, { rank: bucket.rank, buckets: [] });
    return this.#tiers[at] as Tier;
  }

  #close(bucket: NodeBucket): void {
    const tier = this.#tierFor(bucket);
    if (tier.buckets.length > 1) removeFrom(tier.buckets, bucket);
    else removeFrom(this.#tiers, tier);
  }

  /** Makes one tier, which no task is too large for, of the buckets that may fit the task, with only these nodes in them. */
  #tierOf(nodes: readonly NodeInfo[], size: TaskSize): Tier {
    const narrowed = new Map<NodeBucket, NodeBucket>();
    const least = leastRank(size);
    for (const node of nodes) {
      const { bucket } = node;
      if (!bucket || bucket.rank < least) continue;
      const known = narrowed.get(bucket);
      if (known) insertSorted(known.nodes, node, compareNames);
      else if (mayFit(bucket, size)) narrowed.set(bucket, { ...bucket, nodes: [node] });
    }
    const buckets = [...narrowed.values()].sort((a, b) => compareRanks(a, b) || compareBuckets(a, b));
    return { rank: Number.POSITIVE_INFINITY, buckets };
  }
}

function rankOf(devices: readonly FreeDevice[]): number {
  let rank = 0;
  let share = 0;
  for (const { free } of devices) {
    if (free === WHOLE) rank += SHARE_STEPS + 1;
    else share = free;
  }
  return rank + stepOf(share);
}

function stepOf(share: number): number {
  return Math.ceil((share * SHARE_STEPS) / WHOLE);
}

function leastRank({ devices, each }: TaskSize): number {
  return each < WHOLE ? stepOf(each) : devices * (SHARE_STEPS + 1);
}

function mayFit(free: FreeResources, size: TaskSize): boolean {
  return free.memory >= size.memory && free.cpu >= size.cpu && placesAmong(free.devices, size) > 0;
}

function firstWithCpu(buckets: readonly NodeBucket[], cpu: number): number {
  let low = 0;
  for (let high = buckets.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((buckets[middle] as NodeBucket).cpu < cpu) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function compareRanks(a: Pick<Tier, "rank">, b: Pick<Tier, "rank">): number {
  return a.rank - b.rank;
}

/** A node lists what it has free in the order of the names, so equal amounts compare as equal. */
function compareBuckets(a: NodeBucket, b: NodeBucket): number {
  return (
    order(a.cpu, b.cpu) || order(a.memory, b.memory) || a.free.compare(b.free) || compareShares(a.devices, b.devices)
  );
}

/** Devices that are partly taken come first in their lists. */
function compareShares(a: readonly FreeDevice[], b: readonly FreeDevice[]): number {
  for (let at = 0; ; at++) {
    const left = a[at]?.free ?? WHOLE;
    const right = b[at]?.free ?? WHOLE;
    if (left === WHOLE && right === WHOLE) return 0;
    const difference = left - right || compareText(a[at]?.model ?? "", b[at]?.model ?? "");
    if (difference !== 0) return difference;
  }
}

/** No two nodes of a cluster have the same name. */
function compareNames(a: NodeInfo, b: NodeInfo): number {
  return a.name < b.name ? -1 : 1;
}
