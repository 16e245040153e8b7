import type { Amounts } from "../../model/resources.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";

const MOST_CENSUSES = 32;

/**
 * A cluster's nodes as a task with some rules sees them. Tasks of any size can share one, so a list of many jobs costs
 * one look at each node, and then only arithmetic.
 */
export class NodeCensus {
  readonly #nodes: readonly NodeInfo[];
  /** For each node, the rule that keeps the task off it. */
  readonly #rules: (string | undefined)[];
  /** For each resource that has been asked about, roughly how much is free on each node. */
  readonly #free = new Map<string, Float64Array>();
  #byRule: Map<string, number> | undefined;
  #positions: Map<NodeInfo, number> | undefined;

  constructor(
    pool: NodePool,
    private readonly ruleOut: (node: NodeInfo) => string | undefined,
  ) {
    this.#nodes = pool.nodes();
    this.#rules = this.#nodes.map(ruleOut);
  }

  get size(): number {
    return this.#nodes.length;
  }

  /** How many nodes each rule keeps the task off. */
  get byRule(): ReadonlyMap<string, number> {
    if (this.#byRule) return this.#byRule;
    this.#byRule = new Map();
    for (const rule of this.#rules) if (rule !== undefined) this.#byRule.set(rule, (this.#byRule.get(rule) ?? 0) + 1);
    return this.#byRule;
  }

  /** Looks again at a node whose allocations have changed. */
  recount(node: NodeInfo): void {
    this.#positions ??= new Map(this.#nodes.map((each, at) => [each, at]));
    const at = this.#positions.get(node);
    if (at === undefined) return;
    const rule = this.ruleOut(node);
    if (rule !== this.#rules[at]) this.#byRule = undefined;
    this.#rules[at] = rule;
    for (const [resource, column] of this.#free) column[at] = freeOn(node, resource);
  }

  /** Counts the nodes that plainly lack some resource, each under the one that it lacks most, and returns the others. */
  shortOf(resources: Amounts): { byResource: Map<string, number>; others: NodeInfo[]; nearest: NodeInfo | undefined } {
    const names = [...resources.keys()].filter((resource) => resources.get(resource) !== 0n);
    const amounts = Float64Array.from(names, (resource) => Number(resources.get(resource)));
    const columns = names.map((resource) => this.#freeOf(resource));
    const [short, inOrder, others] = [new Int32Array(names.length), [] as number[], [] as NodeInfo[]];
    const rules = this.#rules;
    let nearest = -1;
    let nearestPart = -1;
    for (let at = 0; at < rules.length; at++) {
      if (rules[at] !== undefined) continue;
      let worst = -1;
      let least = 1;
      for (let need = 0; need < columns.length; need++) {
        const part = ((columns[need] as Float64Array)[at] as number) / (amounts[need] as number);
        if (part >= least) continue;
        worst = need;
        least = part;
      }
      if (worst < 0) others.push(this.#nodes[at] as NodeInfo);
      else if ((short[worst] as number)++ === 0) inOrder.push(worst);
      if (worst < 0 || least <= nearestPart) continue;
      nearest = at;
      nearestPart = least;
    }
    const byResource = new Map(inOrder.map((need) => [names[need] as string, short[need] as number]));
    return { byResource, others, nearest: this.#nodes[nearest] };
  }

  #freeOf(resource: string): Float64Array {
    const column = this.#free.get(resource) ?? Float64Array.from(this.#nodes, (node) => freeOn(node, resource));
    this.#free.set(resource, column);
    return column;
  }
}

/** The censuses that were last used, kept up to date. Their rules must look at no node but the one that they judge. */
export class Censuses {
  readonly #byPool = new WeakMap<NodePool, Map<string, NodeCensus>>();

  provide(pool: NodePool, key: string, make: () => NodeCensus): NodeCensus {
    const changed = pool.takeChanged();
    const byKey = (changed && this.#byPool.get(pool)) ?? new Map<string, NodeCensus>();
    this.#byPool.set(pool, byKey);
    for (const node of changed ?? []) for (const census of byKey.values()) census.recount(node);
    const census = byKey.get(key) ?? make();
    byKey.delete(key);
    const [leastRecent = key] = byKey.keys();
    if (byKey.set(key, census).size > MOST_CENSUSES) byKey.delete(leastRecent);
    return census;
  }
}

function freeOn(node: NodeInfo, resource: string): number {
  return ((!node.awaitsIndexing && node.bucket?.free) || node.free()).roughly(resource);
}
