import type { Rules, Spread } from "../../model/rules.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { SpreadScope } from "../topology/topology.ts";
import { barringTaint, whyUnwanted } from "./node-rules.ts";

/** Returns a function that says how many more of the selected tasks a domain has than the emptiest domain. */
export function skewOf(
  pool: NodePool,
  spread: Spread,
  all: readonly Spread[],
  rules: Rules,
): (domain: string) => number {
  const { nodes, domains } = scopeOf(pool, spread, all, rules);
  const counts = pool.allocations.countByDomain(
    spread,
    ({ identity }, node) => nodes.has(node) && !identity?.terminating,
  );
  const least = counts.size < Math.max(domains, spread.minDomains) ? 0 : Math.min(...counts.values());
  return (domain) => (counts.get(domain) ?? 0) - least;
}

/** A node counts towards one of a task's spreads only if it has the keys of `all` of them. */
function scopeOf(pool: NodePool, spread: Spread, all: readonly Spread[], rules: Rules): SpreadScope {
  const { topologyKey, honorsNodeAffinity, honorsTaints } = spread;
  const keys = all.map((each) => each.topologyKey);
  const wanted = honorsNodeAffinity && [rules.nodeSelector, rules.nodeAffinity];
  const id = JSON.stringify([topologyKey, keys, wanted, honorsTaints && [rules.tolerations]]);
  return pool.topology.scope(
    id,
    topologyKey,
    (node) =>
      keys.every((key) => node.label(key) !== undefined) &&
      !(honorsNodeAffinity && whyUnwanted(node, rules)) &&
      !(honorsTaints && barringTaint(node, rules)),
  );
}
