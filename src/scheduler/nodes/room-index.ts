import { type Amounts, amountsKey, covers } from "../../model/resources.ts";
import type { Node } from "./node.ts";

/** The nodes that have exactly this much free. */
interface Bucket {
  readonly key: string;
  readonly free: Amounts;
  /** By name, so that a choice does not depend on what was tried or explained before. */
  readonly nodes: Node[];
}

/** Scarcest first, so that GPU nodes are filled one at a time, and last by tasks that need no GPU. */
const PACKING_ORDER = ["gpu", "cpu", "memory"];

export function compareSize(a: Amounts, b: Amounts): number {
  for (const resource of PACKING_ORDER) {
    const [left, right] = [a.get(resource) ?? 0n, b.get(resource) ?? 0n];
    if (left !== right) return left < right ? -1 : 1;
  }
  return 0;
}

/** Nodes by their free room, fullest first. Nodes that are alike are looked at once, however many there are. */
export class RoomIndex {
  readonly #sorted: Bucket[] = [];
  readonly #byKey = new Map<string, Bucket>();
  readonly #bucketOf = new Map<Node, Bucket>();

  add(node: Node, free: Amounts): void {
    const key = amountsKey(free);
    let bucket = this.#byKey.get(key);
    if (!bucket) {
      bucket = { key, free, nodes: [] };
      this.#byKey.set(key, bucket);
      this.#sorted.splice(positionOf(this.#sorted, bucket, compareBuckets), 0, bucket);
    }
    bucket.nodes.splice(positionOf(bucket.nodes, node, compareNames), 0, node);
    this.#bucketOf.set(node, bucket);
  }

  /** Gives the room under which the node was filed, if it was. */
  delete(node: Node): Amounts | undefined {
    const bucket = this.#bucketOf.get(node);
    if (!bucket) return undefined;
    this.#bucketOf.delete(node);
    bucket.nodes.splice(positionOf(bucket.nodes, node, compareNames), 1);
    if (bucket.nodes.length === 0) {
      this.#byKey.delete(bucket.key);
      this.#sorted.splice(positionOf(this.#sorted, bucket, compareBuckets), 1);
    }
    return bucket.free;
  }

  /** Nodes with equal room have the same key. */
  roomKey(node: Node): string | undefined {
    return this.#bucketOf.get(node)?.key;
  }

  /** How many tasks with these needs the node has room for. */
  places(node: Node, needed: Amounts): number {
    const free = this.#bucketOf.get(node)?.free;
    if (!free) return 0;
    let places = node.slots;
    for (const [resource, amount] of needed) {
      if (amount > 0n) places = Math.min(places, Number((free.get(resource) ?? 0n) / amount));
    }
    return places;
  }

  /** Visits the nodes that have the room, of all or of those given, fullest first, until `visit` answers true. */
  search(needed: Amounts, among: readonly Node[] | undefined, visit: (node: Node) => boolean): void {
    const buckets = among ? this.#bucketsOf(among) : this.#sorted;
    const smallest = { key: "", free: needed, nodes: [] };
    for (let at = positionOf(buckets, smallest, compareBuckets); at < buckets.length; at++) {
      const { free, nodes } = buckets[at] as Bucket;
      if (covers(free, needed) && nodes.some(visit)) return;
    }
  }

  #bucketsOf(nodes: readonly Node[]): Bucket[] {
    return nodes
      .toSorted(compareNames)
      .flatMap((node) => {
        const bucket = this.#bucketOf.get(node);
        return bucket ? { ...bucket, nodes: [node] } : [];
      })
      .sort(compareBuckets);
  }
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function compareBuckets(a: Bucket, b: Bucket): number {
  return compareSize(a.free, b.free) || compareText(a.key, b.key);
}

function compareNames(a: Node, b: Node): number {
  return compareText(a.name, b.name);
}

/** Where the item is, or belongs. */
function positionOf<Item>(sorted: readonly Item[], item: Item, compare: (a: Item, b: Item) => number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compare(sorted[middle] as Item, item) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
