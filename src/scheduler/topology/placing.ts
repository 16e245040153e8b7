// Places a request that has rules of topology: first the job's domain, in it each set's, and in that its sub-groups'.
import { NODE_LEVEL, type SetTopology, type TopologyLevel, type TopologyRule } from "../../model/topology.ts";
import { compareText } from "../nodes/free-index.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { type Placing, search, type Tasks, takeBack } from "../placement/search.ts";
import { mergedParts, taskCount } from "../requests/request.ts";
import { domainsFollowed } from "../rules/following.ts";
import type { Allocation } from "../types.ts";
import { divide, type Share } from "./division.ts";
import { type Domain, valueAt } from "./domain.ts";
import { regionsFor } from "./regions.ts";
import { Room } from "./room.ts";

type Placed = Allocation[] | undefined;
type SubGroups = NonNullable<SetTopology["subGroups"]>;

export function placeInTopology(placing: Placing, parts: readonly Tasks[]): Placed {
  const { pool, request } = placing;
  const [first] = parts;
  // The filter keeps a later task with the job's other tasks, which leaves nothing to choose.
  if (first?.shape.rules?.follows && !first.topology && domainsFollowed(pool, first.shape).length > 0)
    return search(placing, parts);
  const bySet = new Map<string | undefined, Tasks[]>();
  for (const part of parts) bySet.get(part.topology?.name)?.push(part) ?? bySet.set(part.topology?.name, [part]);
  const sets = [...bySet.values()].sort(strictestFirst);
  return inOneDomain(placing, parts, pool.topology.root, request.topology, (region, room) =>
    oneAfterAnother(placing, sets, (set) => placeSet(placing, set, region, sets.length === 1 ? room : undefined)),
  );
}

/** Sorts allocations so that those which are next to each other are near each other. */
export function inRankOrder(pool: NodePool, allocations: Allocation[], key?: string): Allocation[] {
  if (allocations.length <= 2) return allocations;
  const path = [...pool.topology.pathThrough(key), { name: NODE_LEVEL, label: NODE_LEVEL }];
  const placeOf = (node: NodeInfo): string => path.map((level) => valueAt(node, level) ?? "~").join(" ");
  const places = new Map(allocations.map(({ node }) => [node, placeOf(pool.node(node) as NodeInfo)]));
  return allocations.sort((a, b) => compareText(places.get(a.node) ?? "", places.get(b.node) ?? ""));
}

/** Tries `fill` in each domain that the rule allows, or with no rule in the whole of `within`. */
function inOneDomain(
  placing: Placing,
  parts: readonly Tasks[],
  within: Domain,
  rule: (TopologyRule & { readonly tasks?: number }) | undefined,
  fill: (region: Domain, room: Room) => Placed,
  room = new Room(placing.pool, mergedParts({ parts }), placing.requester.allowance),
): Placed {
  const { pool, requester } = placing;
  if (!rule) return fill(within, room);
  const beside = rule.required || requester.job === "" ? [] : pool.allocations.ofJob(requester.job).values();
  for (const region of regionsFor(pool.topology, within, { tasks: 0, ...rule, beside }, room)) {
    const placed = fill(region, room);
    if (placed) return placed;
  }
  return undefined;
}

function placeSet(placing: Placing, set: readonly Tasks[], within: Domain, known: Room | undefined): Placed {
  const { key, required = false, subGroups, tasks = 0 } = set[0]?.topology ?? {};
  const rule = key === undefined ? undefined : { key, required, tasks };
  const anyOrder = (region: Domain, room: Room): Placed =>
    fill(placing, set, region, room, key ?? placing.request.topology?.key);
  const bySubGroup =
    subGroups && ((region: Domain, room: Room) => fillBySubGroup(placing, set, region, room, subGroups));
  const placed = bySubGroup && inOneDomain(placing, set, within, rule, bySubGroup, known);
  return placed ?? (subGroups?.required ? undefined : inOneDomain(placing, set, within, rule, anyOrder, known));
}

/** Places the tasks on as few of the region's parts as it can, and else anywhere in it. */
function fill(placing: Placing, set: readonly Tasks[], region: Domain, room: Room, key: string | undefined): Placed {
  const { pool } = placing;
  const shares = divide(region, pool.topology.pathThrough(key), room);
  if (!shares) return undefined;
  const isAlike = mergedParts({ parts: set }).length === 1;
  const fewest = shares.flatMap(({ domain }) => domain.nodes);
  const placed = isAlike ? placeShares(placing, set, shares) : search(placing, set, fewest);
  const anywhere =
    placed ??
    (fewest.length < region.nodes.length || shares.length > 1 ? search(placing, set, region.nodes) : undefined);
  return anywhere && inRankOrder(pool, anywhere, key);
}

function fillBySubGroup(placing: Placing, set: readonly Tasks[], region: Domain, room: Room, rule: SubGroups): Placed {
  const { topology } = placing.pool;
  const { key, size } = rule;
  const path: readonly TopologyLevel[] = topology.pathThrough(key);
  const shares = divide(region, path, room, { size, depth: topology.pathTo(key).length });
  const placed = shares && placeShares(placing, set, shares);
  const isExact =
    mergedParts({ parts: set }).length === 1 && !placing.request.dependsOnPeers && room.tasks % size === 0;
  if (placed || (isExact && !shares)) return placed;
  // The count has misled, so each sub-group looks for a domain by itself.
  const subGroups = Array.from({ length: Math.ceil(room.tasks / size) }, (_, at) => ranks(set, at * size, size));
  return oneAfterAnother(placing, subGroups, (tasks) =>
    inOneDomain(placing, tasks, region, { key, required: true }, (domain) => search(placing, tasks, domain.nodes)),
  );
}

function placeShares(placing: Placing, set: readonly Tasks[], shares: readonly Share[]): Placed {
  let next = 0;
  return oneAfterAnother(placing, shares, ({ domain, tasks }) => {
    next += tasks;
    const placed = search(placing, ranks(set, next - tasks, tasks), domain.nodes);
    return placed && inRankOrder(placing.pool, placed);
  });
}

/** Places all of the items, or takes back what it has placed. */
function oneAfterAnother<Item>(placing: Placing, items: readonly Item[], placeOne: (item: Item) => Placed): Placed {
  const all: Allocation[] = [];
  for (const item of items) {
    const placed = placeOne(item);
    if (!placed) {
      for (const allocation of all) takeBack(placing, allocation);
      return undefined;
    }
    for (const allocation of placed) all.push(allocation);
  }
  return all;
}

/** Returns so many of the set's tasks, from this rank on. */
function ranks(set: readonly Tasks[], from: number, count: number): Tasks[] {
  let start = 0;
  return set.flatMap((part) => {
    const taken = Math.min(start + part.count, from + count) - Math.max(start, from);
    start += part.count;
    return taken > 0 ? { ...part, count: taken } : [];
  });
}

/** Sets that must be together choose before those that would only like to, and large ones before small. */
function strictestFirst(a: readonly Tasks[], b: readonly Tasks[]): number {
  const strictness = ([first]: readonly Tasks[]): number =>
    Number(first?.topology !== undefined) +
    Number(Boolean(first?.topology?.required || first?.topology?.subGroups?.required));
  return strictness(b) - strictness(a) || taskCount({ parts: b }) - taskCount({ parts: a });
}
