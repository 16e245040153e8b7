// Divides tasks among the parts of a domain, level by level, so that they span as few parts as they can.
import type { TopologyLevel } from "../../model/topology.ts";
import type { Domain } from "./domain.ts";
import type { Room } from "./room.ts";

/** So many tasks, next in rank, go to a domain. */
export interface Share {
  readonly domain: Domain;
  readonly tasks: number;
}

/** Each run of `size` tasks must stay in one domain of the level that is `depth` levels down. */
export interface Grain {
  readonly size: number;
  readonly depth: number;
}

/** Returns the shares in the order of the domains, which is that of the ranks, or undefined if the tasks do not fit. */
export function divide(
  whole: Domain,
  path: readonly TopologyLevel[],
  room: Room,
  grain: Grain = { size: 1, depth: 0 },
): Share[] | undefined {
  const partsOf = (domain: Domain, depth: number): Domain[] =>
    [...domain.partsBy(path[depth] as TopologyLevel).values()].filter(
      ({ name }) => name !== undefined || depth + 1 !== grain.depth,
    );
  /** The last sub-group may be smaller than the others, and is counted as if it were not. */
  const roundUp = (tasks: number, depth: number): number =>
    depth < grain.depth ? Math.ceil(tasks / grain.size) * grain.size : tasks;
  const capacityOf = (domain: Domain, depth: number): number => {
    if (depth < grain.depth) return partsOf(domain, depth).reduce((sum, part) => sum + capacityOf(part, depth + 1), 0);
    return depth === grain.depth ? room.in(domain) - (room.in(domain) % grain.size) : room.in(domain);
  };
  const share = (domain: Domain, depth: number, tasks: number): Share[] => {
    if (depth === path.length) return [{ domain, tasks }];
    const parts = partsOf(domain, depth);
    const counts = fewestFor(parts, (part) => capacityOf(part, depth + 1), roundUp(tasks, depth));
    // With tasks of several kinds, the counts of the parts can add up to less than that of the whole.
    if (!counts) return [{ domain, tasks }];
    let left = tasks;
    return parts.flatMap((part) => {
      const count = Math.min(counts.get(part) ?? 0, left);
      left -= count;
      return count > 0 ? share(part, depth + 1, count) : [];
    });
  };
  return capacityOf(whole, 0) >= roundUp(room.tasks, 0) ? share(whole, 0, room.tasks) : undefined;
}

/** Fills the roomiest parts until one is enough for the rest, and then the tightest that is. Nameless ones go last. */
function fewestFor(
  parts: readonly Domain[],
  capacityOf: (part: Domain) => number,
  tasks: number,
): Map<Domain, number> | undefined {
  const roomiestFirst = parts
    .map((part) => ({ part, capacity: capacityOf(part), isNameless: Number(part.name === undefined) }))
    .sort((a, b) => a.isNameless - b.isNameless || b.capacity - a.capacity);
  const counts = new Map<Domain, number>();
  let left = tasks;
  for (const [at, first] of roomiestFirst.entries()) {
    if (first.capacity >= left) {
      const enough = roomiestFirst.slice(at).filter(({ capacity, isNameless }) => capacity >= left && !isNameless);
      const tightest = enough.reduce((best, next) => (next.capacity < best.capacity ? next : best), first);
      return counts.set(tightest.part, left);
    }
    counts.set(first.part, first.capacity);
    left -= first.capacity;
  }
  return undefined;
}
