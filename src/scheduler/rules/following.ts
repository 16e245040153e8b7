// The later tasks of a job stay in the domains, and on the GPU model, of the tasks that are placed already.
import { modelResource } from "../../model/gpus.ts";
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

/** Whether the shape is for another GPU model than the one that its group is on. */
export function leavesItsModel(pool: NodePool, { rules }: Shape): boolean {
  if (rules?.gpuModel === undefined || !rules.follows?.keepsModel) return false;
  for (const [{ group, shape }, node] of pool.allocations.ofJob(rules.follows.job)) {
    if (group !== rules.follows.group) continue;
    return !(shape.resources.has(modelResource(rules.gpuModel)) && node.devices.hasModel(rules.gpuModel));
  }
  return false;
}

function domainOfJob(pool: NodePool, job: string, key: string | undefined, ofGroup?: number): Domain | undefined {
  if (key === undefined) return undefined;
  for (const [{ group }, node] of pool.allocations.ofJob(job)) {
    const domain = (ofGroup ?? group) === group ? pool.topology.domainOf(node, key) : undefined;
    if (domain) return domain;
  }
  return undefined;
}
