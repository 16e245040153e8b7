import { NODE_LEVEL, type TopologyLevel } from "../../model/topology.ts";
import { compareText } from "../nodes/free-index.ts";
import type { NodeInfo } from "../nodes/node.ts";

export function valueAt(node: NodeInfo, { label }: TopologyLevel): string | undefined {
  return label === NODE_LEVEL ? node.name : node.label(label);
}

/** Some nodes that are near each other. Two racks of one name in different blocks are different domains. */
export class Domain {
  readonly #parts = new Map<string, Map<string | undefined, Domain>>();
  #members: Set<NodeInfo> | undefined;

  constructor(
    readonly nodes: readonly NodeInfo[],
    /** What messages call the domain, such as `rack=a`. The nodes that lack a level's label have no name. */
    readonly name?: string,
  ) {}

  has(node: NodeInfo): boolean {
    this.#members ??= new Set(this.nodes);
    return this.#members.has(node);
  }

  /** Divides the domain by a level's values, in their order. The nodes that have none come last. */
  partsBy(level: TopologyLevel): ReadonlyMap<string | undefined, Domain> {
    let parts = this.#parts.get(level.label);
    if (!parts) {
      const byValue = new Map<string | undefined, NodeInfo[]>();
      for (const node of this.nodes) {
        const value = valueAt(node, level);
        byValue.get(value)?.push(node) ?? byValue.set(value, [node]);
      }
      const values = [...byValue.keys()].sort((a = "", b = "") => compareText(a, b));
      const nameOf = (value?: string): string | undefined => (value === undefined ? value : `${level.name}=${value}`);
      parts = new Map(values.map((value) => [value, new Domain(byValue.get(value) ?? [], nameOf(value))]));
      this.#parts.set(level.label, parts);
    }
    return parts;
  }

  /** Returns the domains of the last of these levels, each of which is within the one before. */
  domainsAt(path: readonly TopologyLevel[]): Domain[] {
    let domains: Domain[] = [this];
    for (const level of path) domains = domains.flatMap((domain) => [...domain.partsBy(level).values()]);
    return domains.filter(({ name }) => name !== undefined);
  }
}
