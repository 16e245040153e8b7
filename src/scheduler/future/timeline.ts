// When a node, or a queue's quota, will have room for a claim, and how much others may use meanwhile.
import type { Run } from "../running.ts";
import type { Vector } from "../structures/vector.ts";

export interface Wait {
  /** Infinite if it depends on a task that has no time limit. */
  readonly readyMs: number;
  /** The runs that must end first. */
  readonly awaited: readonly Run[];
}

/** How much of each limited resource must come free before the claim fits. */
export function lackOf(limit: Vector, used: Vector, claim: Vector): Vector {
  return claim.only(limit).adjust(used).adjust(limit, -1).trim();
}

/** The runs are in the order of their ends. Undefined if the end of all of them would not be enough. */
export function waitFor(lack: Vector, runs: readonly Run[]): Wait | undefined {
  const left = lack.copy();
  const taken: Run[] = [];
  for (const run of runs) {
    if (!left.hasAny) break;
    if (!left.overlaps(run.needs)) continue;
    taken.push(run);
    left.adjust(run.needs, -1);
  }
  if (left.hasAny) return undefined;
  const readyMs = taken.at(-1)?.endMs ?? Number.NEGATIVE_INFINITY;
  if (readyMs < Number.POSITIVE_INFINITY) return { readyMs, awaited: taken };
  // A run that it turns out not to need must not pass for leaving, or its room would be given to one after another.
  const awaited = taken.toReversed().filter(({ needs }) => {
    const isNeeded = left.adjust(needs).hasAny;
    if (isNeeded) left.adjust(needs, -1);
    return isNeeded;
  });
  return { readyMs, awaited };
}

/** The most that may be in use, counting those that will have gone, if the claim is still to fit at its start. */
export function ceilingOf(limit: Vector, claim: Vector, runs: readonly Run[], wait: Wait, startMs: number): Vector {
  const ceiling = limit.only(claim).adjust(claim, -1);
  const gone = Number.isFinite(startMs) ? runs.filter(({ endMs }) => endMs <= startMs) : wait.awaited;
  for (const { needs } of gone) ceiling.adjust(needs);
  return ceiling;
}

/** A start that is not known cannot be kept to. */
export function endsBefore(endMs: number, startMs: number): boolean {
  return endMs <= startMs && startMs < Number.POSITIVE_INFINITY;
}
