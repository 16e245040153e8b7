import { HOSTNAME, NODE_LEVEL, type TopologyLevel, tierIn } from "../../model/topology.ts";
import type { NodeInfo } from "../nodes/node.ts";
import { Domain, valueAt } from "./domain.ts";

/** The nodes over which a task is spread, and how many domains they make. */
export interface SpreadScope {
  readonly nodes: ReadonlySet<NodeInfo>;
  readonly domains: number;
}

const MOST_SCOPES = 256;

/** How a cluster's nodes fall into domains. Answers are worked out on demand, and are valid until a node changes. */
export class Topology {
  readonly root: Domain;
  readonly #scopes = new Map<string, SpreadScope>();

  constructor(
    private readonly nodes: readonly NodeInfo[],
    /** The levels that the cluster declares, widest first. */
    readonly levels: readonly TopologyLevel[],
  ) {
    this.root = new Domain(nodes);
  }

  /** Returns the nodes that have a label with this value, wherever they are. */
  nodesIn(label: string, value: string): readonly NodeInfo[] {
    return this.root.partsBy({ name: label, label }).get(value)?.nodes ?? [];
  }

  /** Returns the levels from the widest down to the one that the key means. A label that is no level stands alone. */
  pathTo(key: string): readonly TopologyLevel[] {
    const { levels } = this;
    const named = levels.findIndex(({ name, label }) => key === name || key === label);
    if (named >= 0) return levels.slice(0, named + 1);
    if (key === NODE_LEVEL || key === HOSTNAME) return [...levels, { name: key, label: key }];
    const tier = tierIn(key);
    // Above the widest level there is only the whole cluster, so keeping to that level is never too loose.
    if (tier && levels.length > 0) return levels.slice(0, Math.max(levels.length + 1 - tier, 1));
    return [{ name: key, label: key }];
  }

  /** Returns the path to a key, and then the levels that are narrower than it, or that may be. */
  pathThrough(key: string | undefined): readonly TopologyLevel[] {
    const path = key === undefined ? [] : this.pathTo(key);
    return [...path, ...this.levels.filter((level) => !path.includes(level))];
  }

  /** Returns undefined if the node lacks the level's label. */
  domainOf(node: NodeInfo, key: string): Domain | undefined {
    let domain: Domain | undefined = this.root;
    for (const level of this.pathTo(key)) domain = domain?.partsBy(level).get(valueAt(node, level));
    return domain?.name === undefined ? undefined : domain;
  }

  /** Returns the nodes that `includes` accepts. The answer is cached under `id`, which must cover both arguments. */
  scope(id: string, topologyKey: string, includes: (node: NodeInfo) => boolean): SpreadScope {
    let scope = this.#scopes.get(id);
    if (!scope) {
      const nodes = this.nodes.filter(includes);
      scope = { nodes: new Set(nodes), domains: new Set(nodes.map((node) => node.label(topologyKey))).size };
      if (this.#scopes.size >= MOST_SCOPES) this.#scopes.clear();
      this.#scopes.set(id, scope);
    }
    return scope;
  }
}
