import type { ClaimUse, PeerTerm, Spread } from "../../model/rules.ts";
import { leavesItsModel } from "../devices/model-choices.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { hasAffinityFor, selects } from "../requests/peers.ts";
import type { Shape } from "../types.ts";
import { domainsFollowed } from "./following.ts";
import { nodeRulesOut } from "./node-rules.ts";
import { skewOf } from "./spread.ts";

type Check = (node: NodeInfo) => string | undefined;

/** With more candidate nodes than this, walking the free index finds one sooner than sorting them. */
const FEW_NODES = 32;

/**
 * Checks a node against every rule of one task, apart from free resources. Placement and explanation both use it. A
 * filter is valid until the pool changes.
 */
export class NodeFilter {
  /** The only nodes that can pass, if they are known to be few. */
  among: readonly NodeInfo[] | undefined;
  readonly #checks: Check[] = [];

  constructor(
    private readonly pool: NodePool,
    private readonly shape: Shape,
  ) {
    const { rules } = shape;
    if (rules) {
      if (rules.obstacle) this.#allowOnly([], `ruled out, as ${rules.obstacle.message}`);
      if (rules.follows || rules.near) this.#follow();
      for (const use of rules.claims ?? []) this.#share(use);
      if (rules.claims?.some(({ wanted }) => wanted)) this.#checks.push((node) => pool.storage.whyNotOn(node, rules));
      if (rules.affinity) this.#stayNear(rules.affinity);
      for (const term of rules.antiAffinity ?? []) {
        const domains = pool.allocations.countByDomain(term);
        this.#stayOut(term.topologyKey, domains, "near a pod that its anti-affinity avoids");
      }
      for (const spread of rules.spread ?? []) this.#spread(spread);
    }
    for (const [key, domains] of pool.allocations.closedTo(shape) ?? []) {
      this.#stayOut(key, domains, "near a pod whose anti-affinity avoids it");
    }
  }

  /** Returns the first rule that keeps the task off the node, as words that complete "3 nodes …", or else undefined. */
  ruleOut(node: NodeInfo): string | undefined {
    let rule = nodeRulesOut(node, this.shape);
    for (let at = 0; rule === undefined && at < this.#checks.length; at++) rule = this.#checks[at]?.(node);
    return rule;
  }

  #allowOnly(nodes: readonly NodeInfo[], rule: string): void {
    this.among = nodes;
    this.#checks.push((node) => (nodes.includes(node) ? undefined : rule));
  }

  #follow(): void {
    const { pool, shape } = this;
    for (const domain of domainsFollowed(pool, shape)) {
      if (domain.nodes.length <= FEW_NODES) this.among ??= domain.nodes;
      const rule = `outside ${domain.name}, where its other tasks are`;
      this.#checks.push((node) => (domain.has(node) ? undefined : rule));
    }
    if (leavesItsModel(pool, shape)) this.#allowOnly([], "with another GPU model than its other tasks have");
  }

  #share({ claim, limit }: ClaimUse): void {
    const users = this.pool.allocations.using(claim);
    if (!limit || users.size === 0) return;
    if (limit === "oneTask") this.#allowOnly([], `ruled out, as another pod has the claim ${claim} to itself`);
    else this.#allowOnly([...new Set(users.values())], `away from the node that has the claim ${claim}`);
  }

  #stayNear(terms: readonly PeerTerm[]): void {
    const { pool, shape } = this;
    const found = terms.map((term) => ({
      key: term.topologyKey,
      domains: pool.allocations.countByDomain(term, (other) => hasAffinityFor(shape, other)),
    }));
    const isFirst = found.every(({ domains }) => domains.size === 0) && hasAffinityFor(shape, shape);
    for (const { key, domains } of found) {
      const unlabelled = `without the label ${key}`;
      this.#checks.push((node) => {
        const domain = node.label(key);
        if (domain === undefined) return unlabelled;
        return isFirst || domains.has(domain) ? undefined : "away from the pods that its affinity asks for";
      });
      if (isFirst || domains.size > FEW_NODES) continue;
      const near = [...domains.keys()].map((domain) => pool.topology.nodesIn(key, domain));
      if (near.reduce((sum, { length }) => sum + length, 0) <= FEW_NODES) this.among = near.flat();
    }
  }

  #stayOut(key: string, domains: { readonly size: number; has(domain: string): boolean }, rule: string): void {
    if (domains.size === 0) return;
    this.#checks.push((node) => {
      const domain = node.label(key);
      return domain !== undefined && domains.has(domain) ? rule : undefined;
    });
  }

  #spread(spread: Spread): void {
    const { rules = {} } = this.shape;
    const { topologyKey, maxSkew } = spread;
    const skew = skewOf(this.pool, spread, rules.spread ?? [], rules);
    const most = maxSkew - Number(selects(spread, this.shape));
    const [unlabelled, uneven] = [`without the label ${topologyKey}`, `too full for its spread over ${topologyKey}`];
    this.#checks.push((node) => {
      const domain = node.label(topologyKey);
      if (domain === undefined) return unlabelled;
      return skew(domain) > most ? uneven : undefined;
    });
  }
}
