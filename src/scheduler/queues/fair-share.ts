import { type Amounts, NOTHING } from "../../model/resources.ts";
import type { Ticket } from "./line.ts";
import type { Queue } from "./queue.ts";

interface Bid {
  readonly ticket: Ticket;
  /** The part of its guarantee that it uses, or 1 if the guarantee does not help this ticket. */
  readonly guaranteeUsed: number;
  readonly share: number;
}

/**
 * The ticket to try next. At each level of the tree a queue below its min goes first, then the one with the least
 * dominant share for its weight, then the older job. Shares only order queues, so they may be approximate.
 */
export function nextTicket(queue: Queue, capacity: Amounts): Ticket | undefined {
  if (queue.turn) return queue.turn.ticket;
  const own = queue.heads.first;
  let best = own && bid(own, queue.usedByOwnJobs, NOTHING, 1, capacity);
  for (const child of queue.offering) {
    const ticket = nextTicket(child, capacity);
    if (!ticket) {
      queue.offering.delete(child);
      continue;
    }
    const rival = bid(ticket, child.used, child.policy.min, child.policy.weight, capacity);
    if (!best || compareBids(rival, best) < 0) best = rival;
  }
  queue.turn = { ticket: best?.ticket };
  return best?.ticket;
}

function bid(ticket: Ticket, used: Amounts, min: Amounts, weight: number, capacity: Amounts): Bid {
  let share = 0;
  for (const [resource, amount] of used) {
    const total = capacity.get(resource);
    if (total) share = Math.max(share, Number(amount) / Number(total));
  }
  let guaranteeUsed: number | undefined;
  for (const [resource, amount] of min) {
    if (amount === 0n || !ticket.step.asks.some(({ total }) => total.has(resource))) continue;
    guaranteeUsed = Math.max(guaranteeUsed ?? 0, Number(used.get(resource) ?? 0n) / Number(amount));
  }
  return { ticket, guaranteeUsed: Math.min(guaranteeUsed ?? 1, 1), share: share / weight };
}

function compareBids(a: Bid, b: Bid): number {
  return a.guaranteeUsed - b.guaranteeUsed || a.share - b.share || a.ticket.demand.arrival - b.ticket.demand.arrival;
}
