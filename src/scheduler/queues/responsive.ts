// `order: responsive`: the job whose wait is longest for its length goes first, so short jobs do not sit behind long ones.
import { compareTickets, type Ticket } from "./line.ts";
import type { Queue } from "./queue.ts";

/** Below this, a difference in length is not felt. */
const SHORTEST_MS = 10_000;
/** A job that has waited this many times the queue's typical time limit goes ahead of all that have not. */
const PATIENCE = 12;
/** The weight of one job in that typical limit. */
const MEMORY = 0.002;

const typicalMs = new WeakMap<Queue, { mean: number; count: number }>();

/** A task of the ticket's user has run for this long. */
export function learn(
  { queue, recentMs }: Ticket["line"]["account"],
  ranMs: number,
  limitMs: number | undefined,
): void {
  recentMs.length = Math.min(recentMs.unshift(ranMs), 2);
  const typical = typicalMs.get(queue) ?? { mean: 0, count: 0 };
  typicalMs.set(queue, typical);
  typical.mean += ((limitMs ?? ranMs) - typical.mean) * Math.max(1 / ++typical.count, MEMORY);
}

/** Who goes first. While a job ahead has a reservation, the room beside it goes to the shortest. */
export function compareResponsively(a: Ticket, b: Ticket, nowMs: number, isBackfill: boolean): number {
  if (a.terms.priority !== b.terms.priority) return compareTickets(a, b);
  if (isBackfill) return expectedMs(a) - expectedMs(b) || compareTickets(a, b);
  if (isStarving(a, nowMs) || isStarving(b, nowMs)) return compareTickets(a, b);
  return waitedMs(b, nowMs) / expectedMs(b) - waitedMs(a, nowMs) / expectedMs(a) || compareTickets(a, b);
}

/** The mean of its user's last two tasks, within its time limit. */
function expectedMs({ line: { account, conditions } }: Ticket): number {
  const [last, before = last] = account.recentMs;
  const usualMs = last === undefined || before === undefined ? Number.POSITIVE_INFINITY : (last + before) / 2;
  const guessMs = Math.min(usualMs, conditions.limitMs);
  return Math.max(Number.isFinite(guessMs) ? guessMs : (typicalMs.get(account.queue)?.mean ?? 0), SHORTEST_MS);
}

function waitedMs({ terms }: Ticket, nowMs: number): number {
  return nowMs - (terms.sinceMs ?? nowMs);
}

function isStarving(ticket: Ticket, nowMs: number): boolean {
  return waitedMs(ticket, nowMs) > PATIENCE * (typicalMs.get(ticket.line.account.queue)?.mean ?? Infinity);
}
