/**
 * What keeps waiting jobs from being tried: a request that did not fit, or a limit that was reached. Many jobs share
 * one, so asking it is far cheaper than reading each job, which misses the CPU's caches several times.
 */
export interface Obstacle {
  /** Whether it still stands in the way of tasks with this time limit. */
  refuses(limitMs: number): boolean;
}

const pairs = new WeakMap<Obstacle, WeakMap<Obstacle, Obstacle>>();

/** Returns the obstacle that stands while both do. The same two always give the same one. */
export function both(a: Obstacle, b: Obstacle): Obstacle {
  if (a === b) return a;
  const withA = pairs.get(a) ?? new WeakMap<Obstacle, Obstacle>();
  const pair = withA.get(b) ?? { refuses: (limitMs) => a.refuses(limitMs) && b.refuses(limitMs) };
  pairs.set(a, withA.set(b, pair));
  return pair;
}
