import { HOSTNAME } from "../../model/topology.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { NodeAllowance } from "../placement/search.ts";
import type { RequestPart } from "../requests/part.ts";
import { selects } from "../requests/peers.ts";
import { taskCount } from "../requests/request.ts";
import { NodeFilter } from "../rules/filter.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";
import type { Domain } from "./domain.ts";

/** A gang whose pods each have a volume has as many kinds as pods. Counting the commonest few is enough to choose. */
const MOST_KINDS = 8;
/** Any number of tasks that need nothing fit on a node with no limit on pods. */
const MOST_ON_A_NODE = 1_000_000;

/**
 * Counts how many of some tasks fit in a domain, in their present mix. The count can be too high if they differ or have
 * rules about peers, so only a search can confirm it. It is valid until the pool changes.
 */
export class Room {
  readonly tasks: number;
  /** How much the tasks need in each column: the places for each kind, and with several kinds each resource. */
  readonly #needed: number[];
  readonly #kinds: { readonly shape: Shape; readonly filter: NodeFilter; readonly most: number }[];
  readonly #resources: string[];
  readonly #onNode = new Map<NodeInfo, readonly number[]>();
  readonly #inDomain = new Map<Domain, number>();

  constructor(
    private readonly pool: NodePool,
    kinds: readonly RequestPart[],
    private readonly allowance?: NodeAllowance,
  ) {
    this.tasks = taskCount({ parts: kinds });
    const counted = kinds.toSorted((a, b) => b.count - a.count).slice(0, MOST_KINDS);
    this.#kinds = counted.map(({ shape }) => ({
      shape,
      // Where the tasks themselves will be is not known yet, so affinity and spread are left out.
      filter: new NodeFilter(pool, { ...shape, rules: { ...shape.rules, affinity: undefined, spread: undefined } }),
      most: isOneToANode(shape) ? 1 : MOST_ON_A_NODE,
    }));
    const total = new Vector();
    if (kinds.length > 1) for (const { shape, count } of kinds) total.add(vectorOf(shape.resources), count);
    this.#resources = total.resources;
    this.#needed = [...counted.map(({ count }) => count), ...this.#resources.map((each) => total.roughly(each))];
  }

  in(domain: Domain): number {
    let places = this.#inDomain.get(domain);
    if (places === undefined) {
      let least = Number.POSITIVE_INFINITY;
      for (let at = 0; at < this.#needed.length; at++) {
        let sum = 0;
        for (const node of domain.nodes) sum += (this.#onNode.get(node) ?? this.#count(node))[at] ?? 0;
        least = Math.min(least, (sum * this.tasks) / (this.#needed[at] as number));
      }
      // The little that is added keeps a sum of rounded amounts from falling just short.
      places = Math.floor(least + 1e-6);
      this.#inDomain.set(domain, places);
    }
    return places;
  }

  /** Works out the node's columns. A node that is of no use to any kind adds no resources either. */
  #count(node: NodeInfo): readonly number[] {
    const columns: number[] = [];
    let isUsable = this.#kinds.length === MOST_KINDS;
    for (const { shape, filter, most } of this.#kinds) {
      const allowed = filter.ruleOut(node) === undefined ? (this.allowance?.(node, shape) ?? most) : 0;
      const places = allowed > 0 ? this.pool.places(node, shape, Math.min(most, allowed)) : 0;
      isUsable ||= places > 0;
      columns.push(places);
    }
    if (isUsable) for (const resource of this.#resources) columns.push(node.bucket?.free.roughly(resource) ?? 0);
    this.#onNode.set(node, columns);
    return columns;
  }
}

function isOneToANode(shape: Shape): boolean {
  const { hostPorts, antiAffinity } = shape.rules ?? {};
  return (
    hostPorts !== undefined ||
    (antiAffinity?.some((term) => term.topologyKey === HOSTNAME && selects(term, shape)) ?? false)
  );
}
