// How near to each other nodes are. A `key` is a level's name, `node`, `tier-N`, or any label of nodes.

/** The narrowest level, which every cluster has. */
export const NODE_LEVEL = "node";
export const HOSTNAME = "kubernetes.io/hostname";

export interface TopologyLevel {
  readonly name: string;
  /** The label of nodes whose value tells this level's domains apart. */
  readonly label: string;
}

/** Keeps some tasks in one domain of a level: always if it is required, else as far as they can be. */
export interface TopologyRule {
  readonly key: string;
  readonly required: boolean;
}

/**
 * The rule for some of a job's groups, and that for each run of `size` tasks in them. The groups whose topologies have
 * one `name` are one set of tasks, ranked in the order of the groups.
 */
export interface SetTopology extends Partial<TopologyRule> {
  readonly name: string;
  readonly subGroups?: TopologyRule & { readonly size: number };
}

/** Names the level so many above `node`. */
export function tierKey(tier: number): string {
  return `tier-${tier}`;
}

export function tierIn(key: string): number | undefined {
  return /^tier-\d+$/.test(key) ? Number(key.slice("tier-".length)) : undefined;
}
