import type { Scale } from "../queues/meter.ts";
import { priorityIn } from "../queues/priority.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { ClassSearch } from "./account-backlog.ts";
import type { Backlog } from "./backlog.ts";
import { compareEntries, compareUrgency, type EquivalenceClass, type QueueEntry } from "./equivalence-class.ts";
import { compareResponsively } from "./responsive.ts";

export interface EntryOrder {
  readonly scale: Scale;
  readonly betweenUsers: boolean;
  /** The entry is wanted for resources that are free now, not for a reservation. */
  readonly forFreeResources: boolean;
}

interface Bid {
  readonly entry: QueueEntry;
  /** The part of its min that the queue uses, or 1 if the min does not help this entry. */
  readonly guarantee: number;
  readonly priority: number;
  readonly share: number;
}

/**
 * Returns the first entry that the search accepts. At each level of the tree a queue below its min goes first, then the
 * higher priority, then the queue with the least share for its weight, then the older job.
 */
export function firstEntry(
  backlog: Backlog,
  queue: QueueInfo,
  search: ClassSearch,
  order: EntryOrder,
): QueueEntry | undefined {
  const { classes, turns } = backlog.of(queue);
  const generation = backlog.generations.queueOrder;
  if (classes === 0) return undefined;
  const turn = search.slot === undefined ? undefined : turns[search.slot];
  if (turn?.generation === generation && (!turn.entry || search.accepts(turn.entry.equivClass))) return turn.entry;
  backlog.effort.queues++;
  const own = firstOwnEntry(backlog, queue, search, order);
  const isByPriority = queue.childrenWithPriority.size > 0;
  let best: Bid | undefined = own && {
    entry: own,
    guarantee: 1,
    priority: isByPriority ? own.priority : 0,
    share: queue.own.share + queue.own.history,
  };
  for (const child of queue.children) {
    const { guarantee, share } = child.standing;
    // Children are sorted by the best bid that they could make, priority aside.
    if (best && (guarantee - best.guarantee || (isByPriority ? 0 : share - best.share)) > 0) break;
    const entry = firstEntry(backlog, child, search, order);
    if (!entry) continue;
    const priority = isByPriority ? priorityIn(queue, entry.queue, entry.priority) : 0;
    const bid = { entry, guarantee: guarantee < 1 ? guaranteeUsed(child, entry) : 1, priority, share };
    if (!best || compareBids(bid, best) < 0) best = bid;
  }
  if (turn) {
    turn.generation = generation;
    turn.entry = best?.entry;
  }
  return best?.entry;
}

/**
 * Returns the first entry among a queue's own jobs: by priority, then by the queue's order. In fifo order, the user who
 * has had least goes before the older job.
 */
export function firstOwnEntry(
  backlog: Backlog,
  queue: QueueInfo,
  search: ClassSearch,
  order: EntryOrder,
): QueueEntry | undefined {
  let best: QueueEntry | undefined;
  for (const account of backlog.of(queue).accounts) {
    if (queue.policy.order === "responsive") {
      account.each(search, (entry) => {
        best = earlier(best, entry, order);
      });
    } else if (!best || earlier(best, account.firstAtBest(search), order) !== best) {
      best = earlier(best, account.first(search), order);
    }
  }
  return best;
}

function earlier(a: QueueEntry | undefined, b: QueueEntry | undefined, order: EntryOrder): QueueEntry | undefined {
  return b && (!a || compareInQueue(b, a, order) < 0) ? b : a;
}

export function compareInQueue(
  a: QueueEntry,
  b: QueueEntry,
  { scale, betweenUsers, forFreeResources }: EntryOrder,
): number {
  const byUrgency = compareUrgency(a, b);
  if (byUrgency !== 0) return byUrgency;
  const { queue } = a;
  if (queue.policy.order === "responsive") {
    return compareResponsively(a, b, scale.nowMs, forFreeResources && queue.reservations > 0);
  }
  const byUser = betweenUsers ? usageOf(a.equivClass) - usageOf(b.equivClass) : 0;
  return byUser || compareEntries(a, b);
}

/** Returns a user's usage in the queue's own jobs. Usage in the queues below would keep them last here for good. */
function usageOf({ account: { meter }, queue }: EquivalenceClass): number {
  let usage = meter.share + meter.history;
  for (const child of queue.children) {
    const below = child.accounts.get(meter.user ?? "")?.meter;
    if (below) usage -= below.share + below.history;
  }
  return Math.max(usage, 0);
}

function guaranteeUsed({ min, used }: QueueInfo, { equivClass }: QueueEntry): number {
  const requested = equivClass.verdicts[0]?.request.total;
  return requested && min.overlaps(requested) ? Math.min(used.mostOf(min.only(requested)), 1) : 1;
}

function compareBids(a: Bid, b: Bid): number {
  return a.guarantee - b.guarantee || b.priority - a.priority || a.share - b.share || a.entry.arrival - b.entry.arrival;
}
