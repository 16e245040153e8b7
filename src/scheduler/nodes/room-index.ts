import { type Amounts, amountsKey, covers } from "../../model/resources.ts";
import type { Node } from "./node.ts";

/** The nodes that have exactly this much free. */
interface Bucket {
  readonly key: string;
  readonly free: Amounts;
  readonly nodes: Set<Node>;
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
      bucket = { key, free, nodes: new Set() };
      this.#byKey.set(key, bucket);
      this.#sorted.splice(this.#firstAtLeast(free), 0, bucket);
    }
    bucket.nodes.add(node);
    this.#bucketOf.set(node, bucket);
  }

  /** Gives the room under which the node was filed, if it was. */
  delete(node: Node): Amounts | undefined {
    const bucket = this.#bucketOf.get(node);
    if (!bucket) return undefined;
    this.#bucketOf.delete(node);
    bucket.nodes.delete(node);
    if (bucket.nodes.size === 0) {
      this.#byKey.delete(bucket.key);
      this.#sorted.splice(this.#sorted.indexOf(bucket, this.#firstAtLeast(bucket.free)), 1);
    }
    return bucket.free;
  }

  hasRoom(node: Node, needed: Amounts): boolean {
    const bucket = this.#bucketOf.get(node);
    return bucket !== undefined && covers(bucket.free, needed);
  }

  /** The fullest node that has the room and that `accept` takes. Nodes with equal room have the same `roomKey`. */
  tightest(needed: Amounts, accept: (node: Node, roomKey: string) => boolean): Node | undefined {
    for (let at = this.#firstAtLeast(needed); at < this.#sorted.length; at++) {
      const { key, free, nodes } = this.#sorted[at] as Bucket;
      if (!covers(free, needed)) continue;
      for (const node of nodes) if (accept(node, key)) return node;
    }
    return undefined;
  }

  #firstAtLeast(size: Amounts): number {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (compareSize((this.#sorted[middle] as Bucket).free, size) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
