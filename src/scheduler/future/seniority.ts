import { firstOwnTicket } from "../queues/fair-share.ts";
import { compareTickets, type Line, type Ticket } from "../queues/line.ts";
import type { Queue } from "../queues/queue.ts";
import type { State } from "../state.ts";

/** Fair share still decides all but one start in this many, and makes up for that one afterwards. */
const STARTS_BETWEEN = 20;
const LEAST_GAP_MS = 60_000;
const LEAST_WAIT_MS = 3_600_000;

/**
 * Fair share alone would keep a job last for good if its user or queue always holds more than others who have work
 * waiting. So now and then the oldest job goes first, unless its own queue has one of higher priority.
 */
export class Seniority {
  #starts = 0;
  #nextMs = 0;
  #senior: Ticket | undefined;

  constructor(
    private readonly state: State,
    private readonly isContending: (line: Line) => boolean,
    private readonly canReserve: (ticket: Ticket) => boolean,
  ) {}

  /** The job that should go before this one, which is about to start. */
  aheadOf(ticket: Ticket): Ticket | undefined {
    const { nowMs } = this.state;
    if (!this.#senior && ++this.#starts >= STARTS_BETWEEN && nowMs >= this.#nextMs) {
      [this.#starts, this.#nextMs] = [0, nowMs + LEAST_GAP_MS];
      this.#senior = this.#oldest(nowMs - LEAST_WAIT_MS);
    }
    const senior = this.#senior;
    if (!senior) return undefined;
    const { queue } = senior.line.account;
    const isRival = queue.policy.order === "responsive" ? queue !== ticket.line.account.queue : senior !== ticket;
    const isWaiting = isRival && this.#firstIn(queue) === senior;
    if (isWaiting && !this.canReserve(senior)) return undefined;
    this.#senior = undefined;
    return isWaiting ? senior : undefined;
  }

  #oldest(sinceMs: number): Ticket | undefined {
    let oldest: Ticket | undefined;
    for (const queue of this.state.waitingRoom.queues.values()) {
      const first = this.#firstIn(queue);
      if (first && (first.terms.sinceMs ?? sinceMs + 1) <= sinceMs && first.arrival < (oldest?.arrival ?? Infinity))
        oldest = first;
    }
    return oldest;
  }

  /** The responsive order starves nobody within its queue. */
  #firstIn(queue: Queue): Ticket | undefined {
    const { epoch, order } = this.state.waitingRoom;
    const search = { slot: 1, epoch, accepts: this.isContending } as const;
    if (queue.policy.order === "responsive") return firstOwnTicket(queue, search, order);
    let first: Ticket | undefined;
    for (const account of queue.waiting) {
      const own = account.first(search);
      if (own && (!first || compareTickets(own, first) < 0)) first = own;
    }
    return first;
  }
}
