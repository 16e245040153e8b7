// `order: responsive`: the job whose wait is longest for its length goes first, so short jobs pass long ones.
// Every span of time here is a multiple of the queue's own pace, so it suits jobs of seconds and of days alike.

import { compareEntries, type QueueEntry } from "./equivalence-class.ts";

/** A job that has waited this many paces goes ahead of all that have not. */
const PATIENCE = 3;
/** Every job counts as having waited this many paces more, so that a short one has a rank as soon as it comes. */
const HEAD_START = 1 / 10;

/** Orders two entries. While a job ahead has a reservation, backfill takes the shortest first. */
export function compareResponsively(a: QueueEntry, b: QueueEntry, nowMs: number, isBackfill: boolean): number {
  if (a.priority !== b.priority) return compareEntries(a, b);
  const paceMs = a.queue.pace.ms;
  if (isBackfill) return expectedMs(a, paceMs) - expectedMs(b, paceMs) || compareEntries(a, b);
  const [aWaitedMs, bWaitedMs] = [nowMs - (a.terms.sinceMs ?? nowMs), nowMs - (b.terms.sinceMs ?? nowMs)];
  if (paceMs > 0 && Math.max(aWaitedMs, bWaitedMs) > PATIENCE * paceMs) return compareEntries(a, b);
  const startMs = HEAD_START * paceMs;
  const lead = (bWaitedMs + startMs) / expectedMs(b, paceMs) - (aWaitedMs + startMs) / expectedMs(a, paceMs);
  return lead || compareEntries(a, b);
}

function expectedMs({ equivClass: { account, conditions } }: QueueEntry, paceMs: number): number {
  return account.runTimes.expectedMs(conditions.limitMs, paceMs);
}
