// Where a job with a topology may go: the sets of nodes to try, best first.

import { compareText } from "../nodes/free-index.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { makeRequest, mergedParts, type PlacementRequest, type RequestPart, taskCount } from "../requests/request.ts";
import { NodeFilter } from "../rules/filter.ts";
import type { Shape } from "../types.ts";

/** A count of places can mislead if tasks differ or have peer rules, and each try is a search, so tries are limited. */
const MOST_DOMAINS_TRIED = 32;

interface Domain {
  readonly name: string;
  /** How many of the request's tasks fit in the domain, if all fitted as badly as the worst. */
  readonly places: number;
}

/** Yields undefined for the whole pool. `allowed` limits how many tasks of a shape may go to a node. */
export function* regionsFor(
  pool: NodePool,
  request: PlacementRequest,
  job: string,
  allowed: (node: NodeInfo, shape: Shape) => number,
): Generator<readonly NodeInfo[] | undefined> {
  if (!request.topology) return yield undefined;
  const { key, required, tasks } = request.topology;
  const nodesIn = (names: Iterable<string>): NodeInfo[] =>
    [...names].flatMap((name) => pool.topology.nodesIn(key, name));
  const follows = request.parts[0]?.shape.rules?.follows;
  // The filter keeps such a task with the job's other tasks.
  if (required && follows && pool.allocations.ofJob(follows.job).size > 0) return yield undefined;
  if (!required) {
    const used = new Set<string>();
    for (const node of pool.allocations.ofJob(job).values()) {
      const name = node.label(key);
      if (name !== undefined) used.add(name);
    }
    if (used.size > 0) yield nodesIn(used);
  }

  const needed = taskCount(request);
  const emptiestFirst = measure(pool, request, key, allowed);
  const forAll = tightestFirst(emptiestFirst, Math.max(tasks, needed));
  const forNow = emptiestFirst.filter(({ places }) => places >= needed && places < tasks);
  for (const { name } of [...forAll, ...forNow].slice(0, MOST_DOMAINS_TRIED)) yield nodesIn([name]);
  if (required) return;

  const fewest = fewestFor(emptiestFirst, needed);
  if (fewest.length > 1) yield nodesIn(fewest);
  for (
    let count = fewest.length + 1;
    fewest.length > 0 && count <= emptiestFirst.length;
    count = Math.ceil(count * 1.5)
  ) {
    yield nodesIn(emptiestFirst.slice(0, count).map(({ name }) => name));
  }
  yield undefined;
}

/** Returns the domain with the most places for such tasks, if any has a place. */
export function emptiestDomain(pool: NodePool, shape: Shape, key: string): string | undefined {
  return measure(pool, makeRequest([{ shape, count: 1 }], pool.cluster), key, () => Number.POSITIVE_INFINITY)[0]?.name;
}

function tightestFirst(domains: readonly Domain[], needed: number): Domain[] {
  return domains.filter(({ places }) => places >= needed).sort((a, b) => a.places - b.places);
}

/**
 * Takes the emptiest domains until one is enough for the rest, and then the tightest that is. Returns none if all
 * together are too small.
 */
function fewestFor(emptiestFirst: readonly Domain[], needed: number): string[] {
  const chosen: string[] = [];
  let left = needed;
  for (const [at, { name, places }] of emptiestFirst.entries()) {
    if (places >= left) return [...chosen, tightestFirst(emptiestFirst.slice(at), left)[0]?.name ?? name];
    chosen.push(name);
    left -= places;
  }
  return [];
}

function measure(
  pool: NodePool,
  request: PlacementRequest,
  key: string,
  allowed: (node: NodeInfo, shape: Shape) => number,
): Domain[] {
  const tasks = taskCount(request);
  const placesFor = ({ shape, count }: RequestPart): Map<string, number> => {
    // Where the request's own tasks will be is not known yet, so affinity and spread are left out.
    const filter = new NodeFilter(pool, {
      ...shape,
      rules: { ...shape.rules, affinity: undefined, spread: undefined },
    });
    const domains = new Map<string, number>();
    pool.index.search(shape.resources, undefined, (node) => {
      const name = node.label(key);
      if (name === undefined || filter.ruleOut(node) !== undefined) return false;
      const places = Math.max(Math.min(pool.index.places(node, shape.resources), allowed(node, shape)), 0);
      domains.set(name, (domains.get(name) ?? 0) + places);
      return false;
    });
    for (const [name, places] of domains) domains.set(name, (places * tasks) / count);
    return domains;
  };
  const counts = mergedParts(request).map(placesFor);
  return [...(counts[0]?.keys() ?? [])]
    .map((name) => ({ name, places: Math.min(...counts.map((each) => each.get(name) ?? 0)) }))
    .filter(({ places }) => places > 0)
    .sort((a, b) => b.places - a.places || compareText(a.name, b.name));
}
