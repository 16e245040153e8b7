// Where some tasks with a rule of topology may go: the domains to try, best first.
import type { TopologyRule } from "../../model/topology.ts";
import type { NodeInfo } from "../nodes/node.ts";
import { Domain } from "./domain.ts";
import type { Room } from "./room.ts";
import type { Topology } from "./topology.ts";

/** A count of places can mislead, and each try is a search, so only the tightest and the roomiest are tried. */
const MOST_TIGHT = 24;
const MOST_ROOMY = 8;

export interface Wish extends TopologyRule {
  /** How many tasks would like to be in the domain in the end, which is more than now if the job is to grow. */
  readonly tasks: number;
  /** The nodes of the job's tasks that are placed already. */
  readonly beside: Iterable<NodeInfo>;
}

/** Yields the narrowest and tightest domains first. A rule that is only preferred ends with the whole of `within`. */
export function* regionsFor(topology: Topology, within: Domain, wish: Wish, room: Room): Generator<Domain> {
  const { key, required } = wish;
  const path = topology.pathThrough(key);
  const depth = topology.pathTo(key).length;
  const domainsAt = (levels: number): Domain[] =>
    // A node that lacks the key's label is in none of its domains, whatever narrower labels it has.
    levels > depth
      ? domainsAt(depth).flatMap((domain) => domain.domainsAt(path.slice(depth, levels)))
      : within.domainsAt(path.slice(0, levels));
  const fitting = (levels: number, least: number, most = Number.POSITIVE_INFINITY): Domain[] =>
    domainsAt(levels)
      .filter((domain) => room.in(domain) >= least && room.in(domain) < most)
      .sort((a, b) => room.in(a) - room.in(b));

  if (!required) {
    const used = new Set([...wish.beside].flatMap((node) => topology.domainOf(node, key) ?? []));
    if (used.size > 0) yield new Domain([...used].flatMap(({ nodes }) => nodes.filter((node) => within.has(node))));
  }
  const all = Math.max(wish.tasks, room.tasks);
  for (let levels = path.length; levels >= depth; levels--) yield* bestOf(fitting(levels, all));
  if (all > room.tasks) yield* fitting(depth, room.tasks, all).reverse().slice(0, MOST_TIGHT);
  if (required) return;
  for (let levels = depth - 1; levels > 0; levels--) yield* bestOf(fitting(levels, room.tasks));
  yield within;
}

function bestOf(tightestFirst: readonly Domain[]): Domain[] {
  return [...tightestFirst.slice(0, MOST_TIGHT), ...tightestFirst.slice(MOST_TIGHT).slice(-MOST_ROOMY)];
}
