import type { Amounts } from "../../model/resources.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";

/**
 * A cluster's nodes as a task with some rules sees them. Tasks of any size can share one, so a list of many jobs costs
 * one look at each node, and then only arithmetic. It is valid until the pool changes.
 */
export class NodeCensus {
  /** How many nodes each rule keeps the task off. */
  readonly byRule = new Map<string, number>();
  readonly size: number;
  readonly #allowed: NodeInfo[] = [];
  readonly #free = new Map<string, Float64Array>();

  constructor(pool: NodePool, ruleOut: (node: NodeInfo) => string | undefined) {
    const nodes = pool.nodes();
    this.size = nodes.length;
    for (const node of nodes) {
      const rule = ruleOut(node);
      if (rule === undefined) this.#allowed.push(node);
      else this.byRule.set(rule, (this.byRule.get(rule) ?? 0) + 1);
    }
  }

  /** Counts the nodes that plainly lack some resource, each under the one that it lacks most, and returns the others. */
  shortOf(resources: Amounts): { byResource: Map<string, number>; others: NodeInfo[]; nearest: NodeInfo | undefined } {
    const needs = [...resources].map(([resource, amount]) => {
      return { resource, amount: Number(amount), free: this.#freeOf(resource), short: 0 };
    });
    const inOrder: typeof needs = [];
    const others: NodeInfo[] = [];
    let nearest: NodeInfo | undefined;
    let nearestPart = -1;
    for (let at = 0; at < this.#allowed.length; at++) {
      let worst: (typeof needs)[number] | undefined;
      let least = 1;
      for (const need of needs) {
        const part = (need.free[at] as number) / need.amount;
        if (part >= least || need.amount === 0) continue;
        worst = need;
        least = part;
      }
      if (!worst) others.push(this.#allowed[at] as NodeInfo);
      else if (worst.short++ === 0) inOrder.push(worst);
      if (!worst || least <= nearestPart) continue;
      nearest = this.#allowed[at];
      nearestPart = least;
    }
    return { byResource: new Map(inOrder.map(({ resource, short }) => [resource, short])), others, nearest };
  }

  /** Returns about how much of the resource is free on each of the allowed nodes. */
  #freeOf(resource: string): Float64Array {
    let column = this.#free.get(resource);
    if (!column) {
      const freeOn = (node: NodeInfo): number =>
        ((!node.awaitsIndexing && node.bucket?.free) || node.free()).roughly(resource);
      column = new Float64Array(this.#allowed.map(freeOn));
      this.#free.set(resource, column);
    }
    return column;
  }
}

/** Censuses by cluster and rules, for a caller that knows that no pool has changed. */
export type Censuses = Map<string, NodeCensus>;
