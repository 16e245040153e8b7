import { limitFor } from "../supervisor/processes/family.ts";
import { prlimit } from "./libc.ts";

const RLIMIT_LOCKS = 10;
const RLIM_INFINITY = 2n ** 64n - 1n;

const limits = BigUint64Array.of(0n, RLIM_INFINITY);

/**
 * Has the children that are started from now on carry the mark as their limit on file locks, which Linux does not
 * enforce. A daemon may overwrite or hide its environment, as Redis and ssh-agent do, but it keeps its limits.
 */
export function markChildren(mark: string): void {
  limits[0] = BigInt(limitFor(mark));
  prlimit?.(0, RLIMIT_LOCKS, limits, null);
}
