import type { Account, Search } from "./account.ts";
import { compareTickets, compareUrgency, type Ticket } from "./line.ts";
import type { Scale } from "./meter.ts";
import type { Queue } from "./queue.ts";
import { compareResponsively } from "./responsive.ts";

export interface Order {
  readonly scale: Scale;
  readonly betweenUsers: boolean;
  /** The ticket is wanted for room that is free now, not for a reservation. */
  readonly forFreeRoom: boolean;
}

interface Bid {
  readonly ticket: Ticket;
  /** The part of its guarantee that it uses, or 1 if the guarantee does not help this ticket. */
  readonly guarantee: number;
  readonly share: number;
}

/**
 * The first ticket that the search accepts. At each level of the tree a queue below its min goes first, then the one
 * with the least share for its weight, then the older job.
 */
export function firstTicket(queue: Queue, search: Search, order: Order): Ticket | undefined {
  const { slot, epoch } = search;
  if (queue.lines === 0) return undefined;
  const turn = slot === undefined ? undefined : queue.turns[slot];
  if (turn?.epoch === epoch && (!turn.ticket || search.accepts(turn.ticket.line))) return turn.ticket;
  const own = firstOwnTicket(queue, search, order);
  let best: Bid | undefined = own && { ticket: own, guarantee: 1, share: queue.own.share + queue.own.history };
  for (const child of queue.children) {
    const { guarantee, share } = child.standing;
    // Children are sorted by the best bid that they could make.
    if (best && (guarantee - best.guarantee || share - best.share) > 0) break;
    const ticket = firstTicket(child, search, order);
    if (!ticket) continue;
    const bid = { ticket, guarantee: guarantee < 1 ? guaranteeUsed(child, ticket) : 1, share };
    if (!best || compareBids(bid, best) < 0) best = bid;
  }
  if (turn) {
    turn.epoch = epoch;
    turn.ticket = best?.ticket;
  }
  return best?.ticket;
}

/** Of a queue's own jobs: by priority, then its order. In fifo, the user who has had least goes before the older job. */
export function firstOwnTicket(queue: Queue, search: Search, order: Order): Ticket | undefined {
  let best: Ticket | undefined;
  for (const account of queue.waiting) {
    if (queue.policy.order === "responsive") {
      for (const line of account.lines) if (search.accepts(line)) best = earlier(best, line.first, order);
    } else if (!best || earlier(best, account.firstAtBest(search), order) !== best) {
      best = earlier(best, account.first(search), order);
    }
  }
  return best;
}

function earlier(a: Ticket | undefined, b: Ticket | undefined, order: Order): Ticket | undefined {
  return b && (!a || compareInQueue(b, a, order) < 0) ? b : a;
}

export function compareInQueue(a: Ticket, b: Ticket, { scale, betweenUsers, forFreeRoom }: Order): number {
  const byUrgency = compareUrgency(a, b);
  if (byUrgency !== 0) return byUrgency;
  const { queue } = a.line.account;
  if (queue.policy.order === "responsive") {
    return compareResponsively(a, b, scale.nowMs, forFreeRoom && queue.reservations > 0);
  }
  const byUser = betweenUsers ? usageOf(a.line.account) - usageOf(b.line.account) : 0;
  return byUser || compareTickets(a, b);
}

/** In the queue's own jobs. What the user has in the queues below would otherwise keep them last here for good. */
function usageOf({ meter, queue }: Account): number {
  let usage = meter.share + meter.history;
  for (const child of queue.children) {
    const below = child.accounts.get(meter.user ?? "")?.meter;
    if (below) usage -= below.share + below.history;
  }
  return Math.max(usage, 0);
}

function guaranteeUsed({ min, used }: Queue, { line }: Ticket): number {
  const asked = line.gates[0]?.ask.total;
  return asked && min.overlaps(asked) ? Math.min(used.mostOf(min.only(asked)), 1) : 1;
}

function compareBids(a: Bid, b: Bid): number {
  return a.guarantee - b.guarantee || a.share - b.share || a.ticket.arrival - b.ticket.arrival;
}
