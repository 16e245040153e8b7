// Says what a required topology keeps a part of a request from.
import { tierIn } from "../../model/topology.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { RequestPart } from "../requests/part.ts";
import type { RequestConstraints } from "../requests/request.ts";
import type { Domain } from "./domain.ts";
import { Room } from "./room.ts";

/** Returns the keys that all the part's tasks must keep to, the job's first. */
export function keysRequired({ topology: own }: RequestPart, { topology }: RequestConstraints): string[] {
  return [topology, own].flatMap((rule) => (rule?.required && rule.key) || []);
}

/** Returns a check that rules out the nodes outside the roomiest domain, or else outside the anchor's. */
export function whyOutside(
  pool: NodePool,
  { shape }: RequestPart,
  keys: readonly string[],
  anchor: NodeInfo | undefined,
): (node: NodeInfo) => string | undefined {
  if (keys.length === 0) return () => undefined;
  const { topology } = pool;
  const room = new Room(pool, [{ shape, count: 1 }]);
  let domains = [topology.root];
  for (const key of keys) domains = domains.flatMap((domain) => domain.domainsAt(topology.pathTo(key)));
  const roomiest = domains.filter((domain) => room.in(domain) > 0).sort((a, b) => room.in(b) - room.in(a))[0];
  const chosen = (anchor && domains.find((domain) => domain.has(anchor))) ?? roomiest;
  return (node) => {
    const lacking = keys.find((key) => !topology.domainOf(node, key));
    if (lacking !== undefined) {
      const isUndeclared = tierIn(lacking) !== undefined && topology.levels.length === 0;
      return isUndeclared
        ? `in no ${lacking}, as the cluster declares no topology`
        : `without the label ${topology.pathTo(lacking).at(-1)?.label}`;
    }
    return !chosen || chosen.has(node) ? undefined : `outside ${chosen.name}, the roomiest domain`;
  };
}

/** Counts the places that no whole sub-group can use, and the nodes of the domains that have room for none. */
export function strandedBySubGroups(
  pool: NodePool,
  { topology, count }: RequestPart,
  placesOn: ReadonlyMap<NodeInfo, number>,
): { places: number; nodes: number; rule: string } {
  const stranded = { places: 0, nodes: 0, rule: "" };
  if (!topology?.subGroups?.required) return stranded;
  const [key, size] = [topology.subGroups.key, Math.min(topology.subGroups.size, count)];
  const byDomain = new Map<Domain | undefined, { places: number; nodes: number }>();
  for (const [node, places] of placesOn) {
    const domain = pool.topology.domainOf(node, key);
    const sum = byDomain.get(domain) ?? { places: 0, nodes: 0 };
    byDomain.set(domain, { places: sum.places + places, nodes: sum.nodes + 1 });
  }
  for (const [domain, { places, nodes }] of byDomain) {
    stranded.places += domain ? places % size : places;
    if (!domain || places < size) stranded.nodes += nodes;
  }
  return { ...stranded, rule: `in no ${key} with room for a sub-group of ${size}` };
}
