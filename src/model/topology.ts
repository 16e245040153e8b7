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

export function setOf({ name, topology }: { name: string; topology?: Partial<SetTopology> }): SetTopology | undefined {
  return topology && { ...topology, name: topology.name ?? name };
}

/** Names the level so many above `node`. */
export function tierKey(tier: number): string {
  return `tier-${tier}`;
}

/** Says a topology in words, such as "block (required); each 4 tasks in one rack (required)". */
export function topologyText({ key, required, subGroups }: Partial<SetTopology>): string {
  const rule = (level: string, isRequired = false): string => `${level} (${isRequired ? "required" : "preferred"})`;
  const ofSubGroups = subGroups && `each ${subGroups.size} in one ${rule(subGroups.key, subGroups.required)}`;
  return [key && rule(key, required), ofSubGroups].filter(Boolean).join("; ");
}

export function tierIn(key: string): number | undefined {
  return /^tier-\d+$/.test(key) ? Number(key.slice("tier-".length)) : undefined;
}
