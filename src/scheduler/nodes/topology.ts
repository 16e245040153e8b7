import type { Rules, Spread } from "../../model/rules.ts";
import { barringTaint, whyUnwanted } from "../rules/node-rules.ts";
import type { NodeInfo } from "./node.ts";

/** The nodes over which a task is spread, and how many domains they make. */
export interface Field {
  readonly nodes: ReadonlySet<NodeInfo>;
  readonly domains: number;
}

const MOST_FIELDS = 256;

/** How a cluster's nodes fall into domains. Answers are worked out on demand, and are valid until a node changes. */
export class Topology {
  readonly #domains = new Map<string, Map<string, NodeInfo[]>>();
  readonly #fields = new Map<string, Field>();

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

  /** A node counts towards one of a task's spreads only if it has the keys of `all` of them. */
  field({ topologyKey, honorsNodeAffinity, honorsTaints }: Spread, all: readonly Spread[], rules: Rules): Field {
    const keys = all.map((spread) => spread.topologyKey);
    const wanted = honorsNodeAffinity && [rules.nodeSelector, rules.nodeAffinity];
    const id = JSON.stringify([topologyKey, keys, wanted, honorsTaints && [rules.tolerations]]);
    let field = this.#fields.get(id);
    if (!field) {
      const nodes = this.nodes.filter(
        (node) =>
          keys.every((key) => node.label(key) !== undefined) &&
          !(honorsNodeAffinity && whyUnwanted(node, rules)) &&
          !(honorsTaints && barringTaint(node, rules)),
      );
      field = { nodes: new Set(nodes), domains: new Set(nodes.map((node) => node.label(topologyKey))).size };
      if (this.#fields.size >= MOST_FIELDS) this.#fields.clear();
      this.#fields.set(id, field);
    }
    return field;
  }
}
