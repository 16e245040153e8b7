// When a claim will fit on a node, or in a queue's quota, and how much others may use meanwhile.
import type { RunningTask } from "../running/run.ts";
import type { Vector } from "../structures/vector.ts";

export interface Wait {
  /** The time is infinite if it depends on a task that has no time limit. */
  readonly readyMs: number;
  /** The runs that must end first. */
  readonly awaited: readonly RunningTask[];
}

/** How much of each limited resource must come free before the claim fits. */
export function lackOf(limit: Vector, used: Vector, claim: Vector): Vector {
  return claim.only(limit).adjust(used).adjust(limit, -1).trim();
}

/** Finds the runs that must end, given in the order of their ends. Returns undefined if all would not be enough. */
export function waitFor(lack: Vector, runs: readonly RunningTask[]): Wait | undefined {
  const left = lack.copy();
  const taken: RunningTask[] = [];
  for (const run of runs) {
    if (!left.hasAny) break;
    if (!left.overlaps(run.needs)) continue;
    taken.push(run);
    left.adjust(run.needs, -1);
  }
  if (left.hasAny) return undefined;
  const readyMs = taken.at(-1)?.endMs ?? Number.NEGATIVE_INFINITY;
  if (readyMs < Number.POSITIVE_INFINITY) return { readyMs, awaited: taken };
  // A run that turns out not to be needed must not count as leaving, or its resources would be lent again and again.
  const awaited = taken.toReversed().filter(({ needs }) => {
    const isNeeded = left.adjust(needs).hasAny;
    if (isNeeded) left.adjust(needs, -1);
    return isNeeded;
  });
  return { readyMs, awaited };
}

/** Returns the most that may be in use, counting runs that will have gone, if the claim is to fit at its start. */
export function ceilingOf(
  limit: Vector,
  claim: Vector,
  runs: readonly RunningTask[],
  wait: Wait,
  startMs: number,
): Vector {
  const ceiling = limit.only(claim).adjust(claim, -1);
  const gone = Number.isFinite(startMs) ? runs.filter(({ endMs }) => endMs <= startMs) : wait.awaited;
  for (const { needs } of gone) ceiling.adjust(needs);
  return ceiling;
}

/** Whether a task ends before a start. No task is taken to end before a start that is not known. */
export function endsBefore(endMs: number, startMs: number): boolean {
  return endMs <= startMs && startMs < Number.POSITIVE_INFINITY;
}
