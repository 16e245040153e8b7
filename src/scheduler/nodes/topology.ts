import type { NodeInfo } from "./node.ts";

/** The nodes over which a task is spread, and how many domains they make. */
export interface SpreadScope {
  readonly nodes: ReadonlySet<NodeInfo>;
  readonly domains: number;
}

const MOST_SCOPES = 256;

/** How a cluster's nodes fall into domains. Answers are worked out on demand, and are valid until a node changes. */
export class Topology {
  readonly #domains = new Map<string, Map<string, NodeInfo[]>>();
  readonly #scopes = new Map<string, SpreadScope>();

  constructor(private readonly nodes: readonly NodeInfo[]) {}

  nodesIn(topologyKey: string, domain: string): readonly NodeInfo[] {
    let domains = this.#domains.get(topologyKey);
    if (!domains) {
      domains = new Map();
      for (const node of this.nodes) {
        const value = node.label(topologyKey);
        if (value !== undefined) domains.get(value)?.push(node) ?? domains.set(value, [node]);
      }
      this.#domains.set(topologyKey, domains);
    }
    return domains.get(domain) ?? [];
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
