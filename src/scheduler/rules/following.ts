// The later tasks of a job stay in the domains of the tasks that are placed already.
import type { NodePool } from "../nodes/pool.ts";
import type { Domain } from "../topology/domain.ts";
import type { Shape } from "../types.ts";

/** Returns the domains that the task must go to. */
export function domainsFollowed(pool: NodePool, { rules = {} }: Shape): Domain[] {
  const { follows, near = [] } = rules;
  const domains = near.map(({ node: name, key }) => {
    const node = pool.node(name);
    return node && pool.topology.domainOf(node, key);
  });
  if (follows) {
    domains.push(domainOfJob(pool, follows.job, follows.topologyKey));
    domains.push(domainOfJob(pool, follows.job, follows.groupTopologyKey, follows.group));
  }
  return domains.filter((domain) => domain !== undefined);
}

function domainOfJob(pool: NodePool, job: string, key: string | undefined, ofGroup?: number): Domain | undefined {
  if (key === undefined) return undefined;
  for (const [{ group }, node] of pool.allocations.ofJob(job)) {
    const domain = (ofGroup ?? group) === group ? pool.topology.domainOf(node, key) : undefined;
    if (domain) return domain;
  }
  return undefined;
}
