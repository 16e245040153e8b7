// When a node, or a queue's quota, will have room for a claim, and how much others may use meanwhile.
import { type Amounts, addTo } from "../../model/resources.ts";
import type { Run } from "../running.ts";

export interface Wait {
  /** Infinite if it depends on a task that has no time limit. */
  readonly readyMs: number;
  /** The runs that must end first. */
  readonly awaited: readonly Run[];
}

/** Of runs with no known end, the oldest is guessed to end first. */
export function compareEnds(a: Run, b: Run): number {
  return a.endMs === b.endMs ? a.startedMs - b.startedMs : a.endMs - b.endMs;
}

/** How much of each limited resource must come free before the claim fits. */
export function lackOf(limit: Amounts, used: Amounts, claim: Amounts): Map<string, bigint> {
  const lack = new Map<string, bigint>();
  claim.forEach((amount, resource) => {
    const most = limit.get(resource);
    const over = most === undefined ? 0n : (used.get(resource) ?? 0n) + amount - most;
    if (over > 0n) lack.set(resource, over);
  });
  return lack;
}

export function helps({ hold }: Run, lack: Amounts): boolean {
  for (const [resource, amount] of lack) if (amount > 0n && hold.shape.resources.has(resource)) return true;
  return false;
}

/** Undefined if the end of all these runs would not be enough. */
export function waitFor(lack: Amounts, runs: Run[]): Wait | undefined {
  const left = new Map(lack);
  const isMet = (): boolean => [...left.values()].every((amount) => amount <= 0n);
  const count = ({ hold }: Run, times: bigint): void => {
    for (const [resource, amount] of left)
      left.set(resource, amount - times * (hold.shape.resources.get(resource) ?? 0n));
  };
  const taken: Run[] = [];
  for (const run of lack.size > 0 ? runs.sort(compareEnds) : []) {
    if (!helps(run, left)) continue;
    taken.push(run);
    count(run, 1n);
    if (isMet()) break;
  }
  if (!isMet()) return undefined;
  const readyMs = taken.at(-1)?.endMs ?? Number.NEGATIVE_INFINITY;
  if (readyMs < Number.POSITIVE_INFINITY) return { readyMs, awaited: taken };
  // A run that it turns out not to need must not pass for leaving, or its room would be given to one after another.
  const awaited = taken.toReversed().filter((run) => {
    count(run, -1n);
    const isNeeded = !isMet();
    if (isNeeded) count(run, 1n);
    return isNeeded;
  });
  return { readyMs, awaited };
}

/** The most that may be in use, counting those that will have gone, if the claim is still to fit at its start. */
export function ceilingOf(limit: Amounts, claim: Amounts, runs: readonly Run[], wait: Wait, startMs: number): Amounts {
  const gone = new Map<string, bigint>();
  for (const { hold } of Number.isFinite(startMs) ? runs.filter(({ endMs }) => endMs <= startMs) : wait.awaited) {
    addTo(gone, hold.shape.resources);
  }
  const ceiling = new Map<string, bigint>();
  claim.forEach((amount, resource) => {
    const most = limit.get(resource);
    if (most !== undefined) ceiling.set(resource, most - amount + (gone.get(resource) ?? 0n));
  });
  return ceiling;
}

/** How many times `needed` fits under the ceiling. */
export function placesUnder(ceiling: Amounts, used: Amounts, needed: Amounts): number {
  let places = Number.POSITIVE_INFINITY;
  ceiling.forEach((most, resource) => {
    const amount = needed.get(resource);
    if (amount) places = Math.min(places, Number((most - (used.get(resource) ?? 0n)) / amount));
  });
  return Math.max(places, 0);
}

/** A start that is not known cannot be kept to. */
export function endsBefore(endMs: number, startMs: number): boolean {
  return endMs <= startMs && startMs < Number.POSITIVE_INFINITY;
}
