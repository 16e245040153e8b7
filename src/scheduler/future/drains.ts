import { Heap } from "../heap.ts";
import type { Node } from "../nodes/node.ts";
import type { State } from "../state.ts";

interface Drain {
  readonly node: Node;
  readonly firstMs: number;
  readonly lastMs: number;
  readonly runs: number;
}

/** Each cluster's busy nodes, by when they next free room and by when they are empty. Kept up only when asked. */
export class Drains {
  readonly #stale = new Set<Node>();
  readonly #drains = new Map<Node, Drain>();
  readonly #heaps = new Map<string, readonly Heap<Drain>[]>();

  constructor(private readonly state: State) {}

  touch(node: Node): void {
    if (node.spec || this.#drains.has(node)) this.#stale.add(node);
    else this.#stale.delete(node);
  }

  /** Up to `count` usable nodes from the front of each order. */
  soonest(cluster: string, count: number, isUsable: (node: Node) => boolean): Set<Node> {
    for (const node of this.#stale) this.#update(node);
    this.#stale.clear();
    const found = new Set<Node>();
    for (const heap of this.#heapsOf(cluster)) {
      let left = count;
      for (const { node } of heap.ascending()) {
        if (!isUsable(node)) continue;
        found.add(node);
        if (--left === 0) break;
      }
    }
    return found;
  }

  #update(node: Node): void {
    const heaps = this.#heapsOf(node.cluster);
    const old = this.#drains.get(node);
    if (old) for (const heap of heaps) heap.delete(old);
    this.#drains.delete(node);
    const runs = this.state.runsOn(node);
    if (runs.length === 0) return;
    let [firstMs, lastMs] = [Number.MAX_VALUE, 0];
    for (const { endMs } of runs) [firstMs, lastMs] = [Math.min(firstMs, endMs), Math.max(lastMs, endMs)];
    const drain = { node, firstMs, lastMs: Math.min(lastMs, Number.MAX_VALUE), runs: runs.length };
    this.#drains.set(node, drain);
    for (const heap of heaps) heap.add(drain);
  }

  #heapsOf(cluster: string): readonly Heap<Drain>[] {
    const heaps = this.#heaps.get(cluster) ?? [
      new Heap<Drain>((a, b) => a.firstMs - b.firstMs),
      new Heap<Drain>((a, b) => a.lastMs - b.lastMs || a.runs - b.runs),
    ];
    this.#heaps.set(cluster, heaps);
    return heaps;
  }
}
