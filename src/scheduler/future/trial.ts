// Asking the real placement code what would fit if some tasks were gone.

import { type Ask, mergedParts, type Part } from "../ask.ts";
import type { Node } from "../nodes/node.ts";
import { type Claimant, place } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import type { Run } from "../running.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Hold, Shape } from "../types.ts";

export type Allowance = NonNullable<Claimant["allowance"]>;

interface Counted {
  readonly free: Vector;
  /** For each part. */
  readonly places: number[];
  gained: boolean;
}

/** Where the ask would go without these runs. The pool is left as it was. */
export function placeWithout(pool: Pool, ask: Ask, gone: readonly Run[], allowance: Allowance): Hold[] | undefined {
  const here = gone.filter(({ node }) => node.cluster === pool.cluster);
  for (const { hold, node } of here) pool.remove(hold, node);
  const planned = place(pool, ask, { job: "", queue: "", groups: [], allowance });
  for (const hold of planned ?? []) pool.remove(hold);
  for (const { hold, node } of here) pool.add(hold, node);
  return planned;
}

/** Counts by arithmetic alone how many of an ask's tasks fit as runs go, so that few real trials are needed. */
export class Tally {
  readonly #parts: readonly Part[];
  readonly #short: number[];
  readonly #nodes = new Map<Node, Counted>();

  constructor(
    pool: Pool,
    ask: Ask,
    private readonly allowance: Allowance,
  ) {
    this.#parts = mergedParts(ask);
    this.#short = this.#parts.map(({ shape, count }) => {
      let short = count;
      pool.index.search(shape.resources, undefined, (node) => {
        if (allowance(node, shape) > 0 && !nodeRulesOut(node, shape)) short -= pool.index.places(node, shape.resources);
        return short <= 0;
      });
      return short;
    });
  }

  get isEnough(): boolean {
    return this.#short.every((short) => short <= 0);
  }

  /** Whether a task could go there if the node were empty. */
  isUsable(node: Node): boolean {
    for (const part of this.#parts) if (this.#suits(node, part)) return true;
    return false;
  }

  hasGained(node: Node): boolean {
    return this.#nodes.get(node)?.gained ?? false;
  }

  /** What the node lacks for one more task of a part that is short. */
  lackOn(node: Node): Vector | undefined {
    const at = this.#parts.findIndex((part, each) => (this.#short[each] ?? 0) > 0 && this.#suits(node, part));
    const part = this.#parts[at];
    if (!part) return undefined;
    const { free, places } = this.#on(node);
    const lack = new Vector()
      .add(vectorOf(part.shape.resources), (places[at] ?? 0) + 1)
      .minus(free)
      .trim();
    return lack.hasAny ? lack : undefined;
  }

  free({ node, needs }: Run): void {
    const counted = this.#on(node);
    counted.free.add(needs);
    this.#parts.forEach((part, at) => {
      const gain = this.#places(node, counted.free, part) - (counted.places[at] ?? 0);
      if (gain <= 0) return;
      counted.places[at] = (counted.places[at] ?? 0) + gain;
      this.#short[at] = (this.#short[at] ?? 0) - gain;
      counted.gained = true;
    });
  }

  #on(node: Node): Counted {
    let counted = this.#nodes.get(node);
    if (!counted) {
      const free = node.capacity.copy().add(node.used, -1);
      counted = { free, places: this.#parts.map((part) => this.#places(node, free, part)), gained: false };
      this.#nodes.set(node, counted);
    }
    return counted;
  }

  #places(node: Node, free: Vector, part: Part): number {
    const places = Math.min(part.count, free.timesCovered(vectorOf(part.shape.resources)));
    return places > 0 && this.#suits(node, part) ? places : 0;
  }

  #suits(node: Node, { shape }: Part): boolean {
    if (!node.spec || !node.capacity.covers(vectorOf(shape.resources)) || this.allowance(node, shape) < 1) return false;
    return !nodeRulesOut(node, withoutPorts(shape));
  }
}

/** A port may be held by a task that will go. */
function withoutPorts(shape: Shape): Shape {
  return shape.rules?.hostPorts ? { ...shape, rules: { ...shape.rules, hostPorts: undefined } } : shape;
}
