import type { Rules, Spread } from "../../model/rules.ts";
import type { Pool } from "../nodes/pool.ts";

/** Gives, for a domain, how many more of the selected tasks it has than the emptiest one. */
export function skewOf(pool: Pool, spread: Spread, all: readonly Spread[], rules: Rules): (domain: string) => number {
  const { nodes, domains } = pool.topology.field(spread, all, rules);
  const counts = pool.residents.countByDomain(
    spread,
    ({ identity }, node) => nodes.has(node) && !identity?.terminating,
  );
  const least = counts.size < Math.max(domains, spread.minDomains) ? 0 : Math.min(...counts.values());
  return (domain) => (counts.get(domain) ?? 0) - least;
}
