import { type Amounts, NOTHING } from "../../model/resources.ts";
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
  const { slot = -1, epoch } = search;
  if (queue.lines === 0) return undefined;
  const turn = slot < 0 ? undefined : queue.turns[slot];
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
  if (slot >= 0) queue.turns[slot] = { epoch, ticket: best?.ticket };
  return best?.ticket;
}

/** Of a queue's own jobs: by priority, then its order. In fifo, the user who has had least goes before the older job. */
export function firstOwnTicket(queue: Queue, search: Search, order: Order): Ticket | undefined {
  let best: Ticket | undefined;
  const offer = (ticket: Ticket | undefined): void => {
    if (ticket && (!best || compareInQueue(ticket, best, order) < 0)) best = ticket;
  };
  for (const account of queue.waiting) {
    if (queue.policy.order !== "responsive") offer(account.first(search));
    else for (const line of account.lines) if (search.accepts(line)) offer(line.tickets.first);
  }
  return best;
}

export function compareInQueue(a: Ticket, b: Ticket, { scale, betweenUsers, forFreeRoom }: Order): number {
  const { queue } = a.line.account;
  const byUrgency = compareUrgency(a, b);
  if (byUrgency !== 0) return byUrgency;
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

function guaranteeUsed({ min, used }: Queue, { step }: Ticket): number {
  const asked: Amounts = step.asks[0]?.total ?? NOTHING;
  let most: number | undefined;
  min.forEach((amount, resource) => {
    if (amount > 0n && asked.has(resource))
      most = Math.max(most ?? 0, Number(used.get(resource) ?? 0n) / Number(amount));
  });
  return Math.min(most ?? 1, 1);
}

function compareBids(a: Bid, b: Bid): number {
  return a.guarantee - b.guarantee || a.share - b.share || a.ticket.terms.arrival - b.ticket.terms.arrival;
}
