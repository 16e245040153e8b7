import { FOR_RESERVATION } from "../backlog/account-backlog.ts";
import { compareEntries, type EquivalenceClass, type QueueEntry } from "../backlog/equivalence-class.ts";
import { firstOwnEntry } from "../backlog/fair-share.ts";
import { hasHigherPriority } from "../queues/priority.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { State } from "../state.ts";

/** Fair share still decides all but one start in this many, and makes up for that one afterwards. */
const STARTS_BETWEEN = 20;
const LEAST_GAP_MS = 60_000;
const LEAST_WAIT_MS = 3_600_000;

/**
 * Fair share alone would keep a job last for good if its user or queue always uses more than others who have work
 * waiting. So now and then the oldest job goes first, unless its own queue has one of higher priority.
 */
export class Seniority {
  #starts = 0;
  #nextMs = 0;
  #senior: QueueEntry | undefined;

  constructor(
    private readonly state: State,
    private readonly isContending: (equivClass: EquivalenceClass) => boolean,
    private readonly canReserve: (entry: QueueEntry) => boolean,
  ) {}

  /** Returns the job that should go before this one, which is about to start. */
  aheadOf(entry: QueueEntry): QueueEntry | undefined {
    const { nowMs } = this.state;
    if (!this.#senior && ++this.#starts >= STARTS_BETWEEN && nowMs >= this.#nextMs) {
      [this.#starts, this.#nextMs] = [0, nowMs + LEAST_GAP_MS];
      this.#senior = this.#oldest(nowMs - LEAST_WAIT_MS);
    }
    const senior = this.#senior;
    if (!senior) return undefined;
    const { queue } = senior;
    const isRival = queue.policy.order === "responsive" ? queue !== entry.queue : senior !== entry;
    const isWaiting = isRival && !hasHigherPriority(entry, senior) && this.#firstIn(queue) === senior;
    if (isWaiting && !this.canReserve(senior)) return undefined;
    this.#senior = undefined;
    return isWaiting ? senior : undefined;
  }

  #oldest(sinceMs: number): QueueEntry | undefined {
    let oldest: QueueEntry | undefined;
    for (const queue of this.state.queues.all()) {
      const first = this.#firstIn(queue);
      if (first && (first.terms.sinceMs ?? sinceMs + 1) <= sinceMs && first.arrival < (oldest?.arrival ?? Infinity))
        oldest = first;
    }
    return oldest;
  }

  /** The responsive order starves nobody within its queue. */
  #firstIn(queue: QueueInfo): QueueEntry | undefined {
    const { backlog, order } = this.state;
    const search = { slot: FOR_RESERVATION, accepts: this.isContending } as const;
    if (queue.policy.order === "responsive") return firstOwnEntry(backlog, queue, search, order);
    let first: QueueEntry | undefined;
    for (const account of backlog.of(queue).accounts) {
      const own = account.first(search);
      if (own && (!first || compareEntries(own, first) < 0)) first = own;
    }
    return first;
  }
}
