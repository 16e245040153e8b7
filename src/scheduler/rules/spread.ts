import type { Rules, Spread } from "../../model/rules.ts";
import type { NodePool } from "../nodes/pool.ts";

/** Returns a function that says how many more of the selected tasks a domain has than the emptiest domain. */
export function skewOf(
  pool: NodePool,
  spread: Spread,
  all: readonly Spread[],
  rules: Rules,
): (domain: string) => number {
  const { nodes, domains } = pool.topology.field(spread, all, rules);
  const counts = pool.allocations.countByDomain(
    spread,
    ({ identity }, node) => nodes.has(node) && !identity?.terminating,
  );
  const least = counts.size < Math.max(domains, spread.minDomains) ? 0 : Math.min(...counts.values());
  return (domain) => (counts.get(domain) ?? 0) - least;
}
