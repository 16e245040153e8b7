import { type Amounts, covers } from "../../model/resources.ts";
import { gpuPlaces, WHOLE } from "./gpus.ts";
import type { Node } from "./node.ts";
import { type Room, type Size, sizeOf } from "./room.ts";

/** The nodes that have exactly this room. */
export interface Bucket extends Room {
  readonly key: string;
  readonly rank: number;
  /** By name, so that a choice does not depend on what was tried or explained before. */
  readonly nodes: Node[];
}

/** Buckets that are about as well off for GPUs, by their free cpu and then memory. */
interface Tier {
  readonly rank: number;
  readonly buckets: Bucket[];
}

/** Scarcest first, so that GPU nodes are filled one at a time, and last by tasks that need no GPU. */
const PACKING_ORDER = ["gpu", "cpu", "memory"];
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

/** Nodes by their free room, fullest first. Nodes that are alike are looked at once, however many there are. */
export class RoomIndex {
  readonly #tiers: Tier[] = [];
  readonly #byKey = new Map<string, Bucket>();
  readonly #bucketOf = new Map<Node, Bucket>();

  add(node: Node, free: Amounts): void {
    const key = keyOf(node, free);
    const bucket = this.#byKey.get(key) ?? this.#open(key, node, free);
    bucket.nodes.splice(positionOf(bucket.nodes, node, compareNames), 0, node);
    this.#bucketOf.set(node, bucket);
  }

  /** Gives the room under which the node was filed, if it was. */
  delete(node: Node): Amounts | undefined {
    const bucket = this.#bucketOf.get(node);
    if (!bucket) return undefined;
    this.#bucketOf.delete(node);
    if (bucket.nodes.length > 1) bucket.nodes.splice(positionOf(bucket.nodes, node, compareNames), 1);
    else this.#close(bucket);
    return bucket.free;
  }

  /** Nodes with equal room have the same key. */
  roomKey(node: Node): string | undefined {
    return this.#bucketOf.get(node)?.key;
  }

  /** How many tasks with these needs the node has room for. */
  places(node: Node, needed: Amounts): number {
    const bucket = this.#bucketOf.get(node);
    if (!bucket) return 0;
    let places = Math.min(node.slots, gpuPlaces(bucket.devices, sizeOf(needed)));
    for (const [resource, amount] of needed) {
      if (amount > 0n && places > 0) places = Math.min(places, Number((bucket.free.get(resource) ?? 0n) / amount));
    }
    return places;
  }

  /** Visits the nodes that have the room, of all or of those given, fullest first, until `visit` answers true. */
  search(needed: Amounts, among: readonly Node[] | undefined, visit: (node: Node) => boolean): void {
    const size = sizeOf(needed);
    for (const { rank, buckets } of among ? [this.#tierOf(among)] : this.#tiers) {
      if (rank < leastRank(size)) continue;
      for (let at = among ? 0 : firstWithCpu(buckets, size.cpu); at < buckets.length; at++) {
        const bucket = buckets[at] as Bucket;
        if (mayFit(bucket, size) && covers(bucket.free, needed) && bucket.nodes.some(visit)) return;
      }
    }
  }

  /**
   * About `most` buckets with the cpu, memory and GPUs for a task, fullest first: all that there are, or else some from
   * each tier, evenly spaced from its tightest fit to its loosest.
   */
  sample(size: Size, among: readonly Node[] | undefined, most: number): Bucket[] {
    const least = leastRank(size);
    const tiers = (among ? [this.#tierOf(among)] : this.#tiers).filter(({ rank }) => rank >= least);
    const found: Bucket[] = [];
    const quota = Math.max(Math.floor(most / tiers.length), 2);
    for (const { buckets } of tiers) {
      let at = among ? 0 : firstWithCpu(buckets, size.cpu);
      const last = buckets.length - 1;
      for (let left = quota, skipped = 0; at <= last && left > 0; ) {
        const bucket = buckets[at] as Bucket;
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

  #open(key: string, node: Node, free: Amounts): Bucket {
    const devices = node.gpus.withRoom;
    let rank = 0;
    let share = 0;
    for (const device of devices) {
      if (device.free === WHOLE) rank += SHARE_STEPS + 1;
      else share = device.free;
    }
    rank += stepOf(share);
    const [cpu, memory] = [Number(free.get("cpu") ?? 0n), Number(free.get("memory") ?? 0n)];
    const bucket = { key, rank, free, cpu, memory, devices, weighed: undefined, nodes: [] };
    const at = positionOf<Pick<Tier, "rank">>(this.#tiers, bucket, compareRanks);
    if (this.#tiers[at]?.rank !== rank) this.#tiers.splice(at, 0, { rank, buckets: [] });
    const { buckets } = this.#tiers[at] as Tier;
    buckets.splice(positionOf(buckets, bucket, compareBuckets), 0, bucket);
    this.#byKey.set(key, bucket);
    return bucket;
  }

  #close(bucket: Bucket): void {
    this.#byKey.delete(bucket.key);
    const at = positionOf<Pick<Tier, "rank">>(this.#tiers, bucket, compareRanks);
    const { buckets } = this.#tiers[at] as Tier;
    if (buckets.length > 1) buckets.splice(positionOf(buckets, bucket, compareBuckets), 1);
    else this.#tiers.splice(at, 1);
  }

  /** A bucket for each of the nodes, as one tier that no task is too large for. */
  #tierOf(nodes: readonly Node[]): Tier {
    const buckets = nodes
      .toSorted(compareNames)
      .flatMap((node) => {
        const bucket = this.#bucketOf.get(node);
        return bucket ? { ...bucket, nodes: [node] } : [];
      })
      .sort((a, b) => compareRanks(a, b) || compareBuckets(a, b));
    return { rank: Number.POSITIVE_INFINITY, buckets };
  }
}

/** A node lists what it has free in the order of the names, so equal rooms give equal keys. */
function keyOf(node: Node, free: Amounts): string {
  let key = "";
  free.forEach((amount, resource) => {
    key += `${resource}=${amount},`;
  });
  for (const { free, model = "" } of node.gpus.withRoom) if (free < WHOLE) key += `${model}:${free},`;
  return key;
}

function stepOf(share: number): number {
  return Math.ceil((share * SHARE_STEPS) / WHOLE);
}

function leastRank({ devices, each }: Size): number {
  return each < WHOLE ? stepOf(each) : devices * (SHARE_STEPS + 1);
}

function mayFit(room: Room, size: Size): boolean {
  return room.memory >= size.memory && room.cpu >= size.cpu && gpuPlaces(room.devices, size) > 0;
}

function firstWithCpu(buckets: readonly Bucket[], cpu: number): number {
  let low = 0;
  for (let high = buckets.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((buckets[middle] as Bucket).cpu < cpu) low = middle + 1;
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

function compareBuckets(a: Bucket, b: Bucket): number {
  return a.cpu - b.cpu || a.memory - b.memory || compareText(a.key, b.key);
}

function compareNames(a: Node, b: Node): number {
  return compareText(a.name, b.name);
}

/** Where the item is, or belongs. */
function positionOf<Item>(sorted: readonly Item[], item: Item, compare: (a: Item, b: Item) => number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (compare(sorted[middle] as Item, item) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
