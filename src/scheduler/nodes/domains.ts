// Where a job with a topology may go: the sets of nodes to try, best first.
import { type Ask, makeAsk, mergedParts, type Part, taskCount } from "../ask.ts";
import { Sieve } from "../rules/sieve.ts";
import type { Shape } from "../types.ts";
import type { Node } from "./node.ts";
import type { Pool } from "./pool.ts";
import { compareText } from "./room-index.ts";

/** A count of places can mislead where tasks are unlike or mind each other, and each try is a search. */
const MOST_DOMAINS_TRIED = 32;

interface Domain {
  readonly name: string;
  /** How many of the ask's tasks it has room for, were they all as badly off as the worst. */
  readonly places: number;
}

/** Undefined stands for the whole pool. `allowed` limits how many tasks of a shape may go to a node. */
export function* regionsFor(
  pool: Pool,
  ask: Ask,
  job: string,
  allowed: (node: Node, shape: Shape) => number,
): Generator<readonly Node[] | undefined> {
  if (!ask.topology) return yield undefined;
  const { key, required, tasks } = ask.topology;
  const nodesIn = (names: Iterable<string>): Node[] => [...names].flatMap((name) => pool.topology.nodesIn(key, name));
  const follows = ask.parts[0]?.shape.rules?.follows;
  // The sieve keeps such a task with the others.
  if (required && follows && pool.residents.ofJob(follows.job).size > 0) return yield undefined;
  if (!required) {
    const used = new Set<string>();
    for (const node of pool.residents.ofJob(job).values()) {
      const name = node.label(key);
      if (name !== undefined) used.add(name);
    }
    if (used.size > 0) yield nodesIn(used);
  }

  const needed = taskCount(ask);
  const roomiestFirst = measure(pool, ask, key, allowed);
  const forAll = tightestFirst(roomiestFirst, Math.max(tasks, needed));
  const forNow = roomiestFirst.filter(({ places }) => places >= needed && places < tasks);
  for (const { name } of [...forAll, ...forNow].slice(0, MOST_DOMAINS_TRIED)) yield nodesIn([name]);
  if (required) return;

  const fewest = fewestFor(roomiestFirst, needed);
  if (fewest.length > 1) yield nodesIn(fewest);
  for (
    let count = fewest.length + 1;
    fewest.length > 0 && count <= roomiestFirst.length;
    count = Math.ceil(count * 1.5)
  ) {
    yield nodesIn(roomiestFirst.slice(0, count).map(({ name }) => name));
  }
  yield undefined;
}

/** The domain with the most places for such tasks, if any has one. */
export function roomiestDomain(pool: Pool, shape: Shape, key: string): string | undefined {
  return measure(pool, makeAsk([{ shape, count: 1 }], pool.cluster), key, () => Number.POSITIVE_INFINITY)[0]?.name;
}

function tightestFirst(domains: readonly Domain[], needed: number): Domain[] {
  return domains.filter(({ places }) => places >= needed).sort((a, b) => a.places - b.places);
}

/** The roomiest, until one is enough for the rest; then the tightest that is. Empty if all of them are too few. */
function fewestFor(roomiestFirst: readonly Domain[], needed: number): string[] {
  const chosen: string[] = [];
  let left = needed;
  for (const [at, { name, places }] of roomiestFirst.entries()) {
    if (places >= left) return [...chosen, tightestFirst(roomiestFirst.slice(at), left)[0]?.name ?? name];
    chosen.push(name);
    left -= places;
  }
  return [];
}

function measure(pool: Pool, ask: Ask, key: string, allowed: (node: Node, shape: Shape) => number): Domain[] {
  const tasks = taskCount(ask);
  const placesFor = ({ shape, count }: Part): Map<string, number> => {
    // What the ask's own tasks make of each other is not known yet.
    const sieve = new Sieve(pool, { ...shape, rules: { ...shape.rules, affinity: undefined, spread: undefined } });
    const domains = new Map<string, number>();
    pool.index.search(shape.resources, undefined, (node) => {
      const name = node.label(key);
      if (name === undefined || sieve.ruleOut(node) !== undefined) return false;
      const places = Math.max(Math.min(pool.index.places(node, shape.resources), allowed(node, shape)), 0);
      domains.set(name, (domains.get(name) ?? 0) + places);
      return false;
    });
    for (const [name, places] of domains) domains.set(name, (places * tasks) / count);
    return domains;
  };
  const counts = mergedParts(ask).map(placesFor);
  return [...(counts[0]?.keys() ?? [])]
    .map((name) => ({ name, places: Math.min(...counts.map((each) => each.get(name) ?? 0)) }))
    .filter(({ places }) => places > 0)
    .sort((a, b) => b.places - a.places || compareText(a.name, b.name));
}
