// Asking the real placement code what would fit if some tasks were gone.
import { addTo, covers } from "../../model/resources.ts";
import { type Ask, mergedParts, type Part } from "../ask.ts";
import type { Node } from "../nodes/node.ts";
import { type Claimant, place } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import type { Run } from "../running.ts";
import type { Hold } from "../types.ts";

export type Allowance = NonNullable<Claimant["allowance"]>;

/** Where the ask would go without these runs. The pool is left as it was. */
export function placeWithout(pool: Pool, ask: Ask, gone: readonly Run[], allowance: Allowance): Hold[] | undefined {
  const holds = gone.map(({ hold }) => hold).filter(({ cluster }) => cluster === pool.cluster);
  for (const hold of holds) pool.remove(hold);
  const planned = place(pool, ask, { job: "", queue: "", groups: [], allowance });
  for (const hold of planned ?? []) pool.remove(hold);
  for (const hold of holds) pool.add(hold.node, [hold]);
  return planned;
}

/** Counts by arithmetic alone how many of an ask's tasks fit as runs go, so that few real trials are needed. */
export class Tally {
  readonly #parts: readonly Part[];
  readonly #short: number[];
  readonly #nodes = new Map<Node, { readonly free: Map<string, bigint>; readonly places: number[]; gained: boolean }>();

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
    return this.#parts.some((part) => this.#suits(node, part));
  }

  hasGained(node: Node): boolean {
    return this.#nodes.get(node)?.gained ?? false;
  }

  /** What the node lacks for one more task of a part that is short. */
  lackOn(node: Node): Map<string, bigint> | undefined {
    const at = this.#parts.findIndex((part, each) => (this.#short[each] ?? 0) > 0 && this.#suits(node, part));
    const { free, places } = this.#on(node);
    const lack = new Map<string, bigint>();
    this.#parts[at]?.shape.resources.forEach((amount, resource) => {
      const short = amount * BigInt((places[at] ?? 0) + 1) - (free.get(resource) ?? 0n);
      if (short > 0n) lack.set(resource, short);
    });
    return lack.size > 0 ? lack : undefined;
  }

  free(node: Node, { hold }: Run): void {
    const counted = this.#on(node);
    addTo(counted.free, hold.shape.resources);
    this.#parts.forEach((part, at) => {
      const gain = this.#places(node, counted.free, part) - (counted.places[at] ?? 0);
      if (gain <= 0) return;
      counted.places[at] = (counted.places[at] ?? 0) + gain;
      this.#short[at] = (this.#short[at] ?? 0) - gain;
      counted.gained = true;
    });
  }

  #on(node: Node): { readonly free: Map<string, bigint>; readonly places: number[]; gained: boolean } {
    let counted = this.#nodes.get(node);
    if (!counted) {
      const free = new Map(node.capacity);
      addTo(free, node.used, -1);
      counted = { free, places: this.#parts.map((part) => this.#places(node, free, part)), gained: false };
      this.#nodes.set(node, counted);
    }
    return counted;
  }

  #places(node: Node, free: ReadonlyMap<string, bigint>, part: Part): number {
    let places = part.count;
    part.shape.resources.forEach((amount, resource) => {
      places = Math.min(places, Number((free.get(resource) ?? 0n) / amount));
    });
    return places > 0 && this.#suits(node, part) ? places : 0;
  }

  #suits(node: Node, { shape }: Part): boolean {
    if (!node.spec || !covers(node.capacity, shape.resources) || this.allowance(node, shape) < 1) return false;
    // A port may be held by a task that will go.
    return !nodeRulesOut(
      node,
      shape.rules?.hostPorts ? { ...shape, rules: { ...shape.rules, hostPorts: undefined } } : shape,
    );
  }
}
