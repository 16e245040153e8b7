// Asking the real placement code what would fit if some tasks were gone.

import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { type NodeAllowance, place } from "../placement/place.ts";
import type { RequestPart } from "../requests/part.ts";
import { mergedParts, type PlacementRequest } from "../requests/request.ts";
import { domainsFollowed } from "../rules/following.ts";
import { nodeRulesOut, onceEmptied } from "../rules/node-rules.ts";
import type { RunningTask } from "../running/run.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Domain } from "../topology/domain.ts";
import { DomainTally, requiresTopology } from "../topology/tally.ts";
import type { Allocation, Shape } from "../types.ts";

interface Counted {
  readonly free: Vector;
  /** How many tasks of each part fit on the node. */
  readonly places: number[];
  gained: boolean;
}

interface Kind extends RequestPart {
  readonly emptied: Shape;
  readonly domains: readonly Domain[];
}

/** Says where the request would go without these runs. The pool is left as it was. */
export function placeWithout(
  pool: NodePool,
  request: PlacementRequest,
  gone: readonly RunningTask[],
  allowance: NodeAllowance,
): Allocation[] | undefined {
  const here = gone.filter(({ node }) => node.cluster === pool.cluster);
  for (const { allocation, node } of here) pool.remove(allocation, node);
  const planned = place(pool, request, { job: "", queue: "", groups: [], allowance });
  for (const allocation of planned ?? []) pool.remove(allocation);
  for (const { allocation, node } of here) pool.add(allocation, node);
  return planned;
}

/** Counts by arithmetic alone how many of a request's tasks fit as runs end, so that few real trials are needed. */
export class FitCounter {
  /** The places by domain, if the request requires a topology. */
  readonly tally: DomainTally | undefined;
  readonly #parts: readonly Kind[];
  readonly #short: number[];
  readonly #nodes = new Map<NodeInfo, Counted>();

  /** With `within`, only that domain's nodes are counted. */
  constructor(
    private readonly pool: NodePool,
    request: PlacementRequest,
    private readonly allowance: NodeAllowance,
    within?: Domain,
  ) {
    this.#parts = mergedParts(request).map((part) => ({
      ...part,
      emptied: onceEmptied(part.shape),
      // The job's own tasks may be among those that end, so only a domain that is named outright is sure.
      domains: [...(part.shape.rules?.near ? domainsFollowed(pool, part.shape) : []), ...(within ? [within] : [])],
    }));
    this.tally = requiresTopology(request) ? new DomainTally(pool.topology, request, this.#parts) : undefined;
    this.#short = this.#parts.map((part, at) => {
      const { shape } = part;
      let short = part.count;
      const count = (node: NodeInfo): boolean => {
        const places = pool.index.places(node, shape);
        if (places < 1 || !this.#suits(node, part) || nodeRulesOut(node, shape)) return false;
        short -= places;
        this.tally?.add(at, node, Math.min(places, part.count));
        return short <= 0 && !this.tally;
      };
      if (within) within.nodes.some(count);
      else pool.index.search(shape, undefined, count);
      return short;
    });
  }

  get isEnough(): boolean {
    return this.#short.every((short) => short <= 0) && (this.tally?.isEnough ?? true);
  }

  /** Whether a task could go there if the node were empty. */
  isUsable(node: NodeInfo): boolean {
    for (const part of this.#parts) if (this.#suits(node, part)) return true;
    return false;
  }

  hasGained(node: NodeInfo): boolean {
    return this.#nodes.get(node)?.gained ?? false;
  }

  /** Returns what the node lacks for one more task of a part that is short of places. */
  lackOn(node: NodeInfo): Vector | undefined {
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

  free({ node, needs }: RunningTask): void {
    const counted = this.#on(node);
    counted.free.add(needs);
    this.#parts.forEach((part, at) => {
      const gain = this.#places(node, counted.free, part) - (counted.places[at] ?? 0);
      if (gain <= 0) return;
      counted.places[at] = (counted.places[at] ?? 0) + gain;
      this.#short[at] = (this.#short[at] ?? 0) - gain;
      this.tally?.add(at, node, gain);
      counted.gained = true;
    });
  }

  #on(node: NodeInfo): Counted {
    let counted = this.#nodes.get(node);
    if (!counted) {
      const free = node.capacity.copy().add(node.used, -1);
      counted = { free, places: this.#parts.map((part) => this.#places(node, free, part)), gained: false };
      this.#nodes.set(node, counted);
    }
    return counted;
  }

  #places(node: NodeInfo, free: Vector, part: Kind): number {
    const places = Math.min(part.count, free.timesCovered(vectorOf(part.shape.resources)));
    return places > 0 && this.#suits(node, part) ? places : 0;
  }

  #suits(node: NodeInfo, { shape, emptied, domains }: Kind): boolean {
    if (!node.spec || !node.capacity.covers(vectorOf(shape.resources)) || this.allowance(node, shape) < 1) return false;
    if (!domains.every((domain) => domain.has(node)) || nodeRulesOut(node, emptied)) return false;
    return !shape.rules?.claims || this.pool.storage.whyNotOn(node, shape.rules) === undefined;
  }
}
