import { parentOf } from "../../model/queue-path.ts";
import type { Amounts } from "../../model/resources.ts";
import type { Ask } from "../ask.ts";
import type { Demand, QueuePolicy } from "../types.ts";
import { nextTicket } from "./fair-share.ts";
import { Line, type Ticket } from "./line.ts";
import { Queue } from "./queue.ts";

/**
 * The queue tree and the lines that wait in it. A line that cannot start is parked under what blocks it, and costs
 * nothing more until that changes.
 */
export class WaitingRoom {
  readonly #root = new Queue("", undefined);
  readonly #queues = new Map<string, Queue>();
  /** Lines that found no room, by the key of their ask. */
  readonly #crowdedOut = new Map<string, Set<Line>>();

  /** A queue that has no policy yet has no limits. */
  queue(name: string): Queue {
    let queue = this.#queues.get(name);
    if (!queue) {
      const parent = parentOf(name);
      queue = new Queue(name, parent === undefined ? this.#root : this.queue(parent));
      this.#queues.set(name, queue);
    }
    return queue;
  }

  setPolicy(policy: QueuePolicy): void {
    const queue = this.queue(policy.name);
    queue.policy = policy;
    queue.touch();
    this.wakeUnderMax(queue);
  }

  removeQueue(name: string): void {
    this.#queues.delete(name);
  }

  /** Shares are parts of the capacity, so when that changes every turn is in doubt. */
  reconsider(queue: Queue = this.#root): void {
    queue.turn = undefined;
    for (const child of queue.offering) this.reconsider(child);
  }

  next(capacity: Amounts): Ticket | undefined {
    return nextTicket(this.#root, capacity);
  }

  join(demand: Demand, ask: Ask, groups: readonly number[]): Ticket {
    const queue = this.queue(demand.queue);
    const line = queue.lines.get(ask.key) ?? new Line(queue, ask);
    queue.lines.set(ask.key, line);
    const ticket = { demand, groups, line };
    this.#change(line, () => line.tickets.add(ticket));
    return ticket;
  }

  leave(ticket: Ticket): void {
    const { line } = ticket;
    this.#change(line, () => line.tickets.delete(ticket));
    if (line.tickets.first) return;
    line.queue.lines.delete(line.ask.key);
    this.#park(line, undefined);
  }

  parkUnderMax(line: Line, queue: Queue): void {
    this.#park(line, queue.parked);
  }

  /** The queue uses less, or may use more. */
  wakeUnderMax(queue: Queue): void {
    for (const { parked } of queue.path) {
      for (const line of parked) {
        // Another queue on its way up may be the one that blocks it now.
        const lot = line.queue.excess(line.ask.total)?.queue.parked;
        if (lot !== parked) this.#park(line, lot);
      }
    }
  }

  parkCrowdedOut(line: Line): void {
    const lines = this.#crowdedOut.get(line.ask.key) ?? new Set();
    this.#crowdedOut.set(line.ask.key, lines);
    this.#park(line, lines);
  }

  /** Whether the same ask, from any queue, found no room and has had no cause to try again. */
  isCrowdedOut(ask: Ask): boolean {
    return this.#crowdedOut.has(ask.key);
  }

  wakeCrowdedOut(mayFit: (ask: Ask) => boolean): void {
    for (const lines of this.#crowdedOut.values()) {
      const [first] = lines;
      if (first && mayFit(first.ask)) for (const line of lines) this.#park(line, undefined);
    }
  }

  #park(line: Line, lot: Set<Line> | undefined): void {
    this.#change(line, () => {
      line.parkedIn?.delete(line);
      line.parkedIn = lot;
      lot?.add(line);
    });
    if (this.#crowdedOut.get(line.ask.key)?.size === 0) this.#crowdedOut.delete(line.ask.key);
  }

  #change(line: Line, change: () => void): void {
    const head = (): Ticket | undefined => (line.parkedIn ? undefined : line.tickets.first);
    const before = head();
    change();
    const after = head();
    if (before === after) return;
    if (before) line.queue.heads.delete(before);
    if (after) line.queue.heads.add(after);
    line.queue.touch();
  }
}
