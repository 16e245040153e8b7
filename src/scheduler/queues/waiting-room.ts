import { parentOf } from "../../model/queue-path.ts";
import { type Amounts, amountsKey } from "../../model/resources.ts";
import type { Ask } from "../ask.ts";
import type { Step } from "../steps.ts";
import type { Demand, QueuePolicy } from "../types.ts";
import { nextTicket } from "./fair-share.ts";
import { Line, type Ticket } from "./line.ts";
import { Queue } from "./queue.ts";

/** The lines, of any queue, that have an ask which found no room. */
interface Crowd {
  readonly ask: Ask;
  readonly lines: Set<Line>;
}

/**
 * The queue tree and the lines that wait in it. A line that cannot start is parked under what blocks it, and costs
 * nothing more until that changes.
 */
export class WaitingRoom {
  readonly #root = new Queue("", undefined);
  readonly #queues = new Map<string, Queue>();
  /** By the key of their ask. */
  readonly #crowds = new Map<string, Crowd>();
  readonly #socialCrowds = new Set<Crowd>();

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

  join(demand: Demand, step: Step, held: Amounts | undefined): Ticket {
    const queue = this.queue(demand.queue);
    const key = step.asks.map((ask) => ask.key).join("\n") + (held ? `\n${demand.job} ${amountsKey(held)}` : "");
    const line = queue.lines.get(key) ?? new Line(key, queue, step.asks, held);
    queue.lines.set(key, line);
    const ticket = { demand, step, line };
    this.#change(line, () => line.tickets.add(ticket));
    return ticket;
  }

  leave(ticket: Ticket): void {
    const { line } = ticket;
    this.#change(line, () => line.tickets.delete(ticket));
    if (line.tickets.first) return;
    line.queue.lines.delete(line.key);
    this.#move(line, undefined);
  }

  /** Each of its asks is over a queue's max, or else found no room. */
  park(line: Line): void {
    const lots = line.asks.map(
      (ask) => line.queue.excess(ask.total, line.held)?.queue.parked ?? this.#crowd(ask).lines,
    );
    this.#move(line, lots);
  }

  /** Whether the same ask, from any queue, found no room and has had no cause to try again. */
  isCrowdedOut(ask: Ask): boolean {
    return this.#crowds.has(ask.key);
  }

  /** The queue uses less, or may use more. */
  wakeUnderMax(queue: Queue): void {
    for (const { parked } of queue.path) {
      for (const line of parked) {
        // Another queue on its way up, or the lack of room, may be what blocks it now.
        const blocked = line.asks.every((ask) => line.queue.excess(ask.total, line.held) || this.isCrowdedOut(ask));
        if (blocked) this.park(line);
        else this.#move(line, undefined);
      }
    }
  }

  wakeCrowdedOut(among: "all" | "social", mayFit: (ask: Ask) => boolean): void {
    for (const { ask, lines } of among === "all" ? this.#crowds.values() : this.#socialCrowds) {
      if (mayFit(ask)) for (const line of lines) this.#move(line, undefined);
    }
  }

  #crowd(ask: Ask): Crowd {
    const crowd = this.#crowds.get(ask.key) ?? { ask, lines: new Set<Line>() };
    this.#crowds.set(ask.key, crowd);
    if (ask.social) this.#socialCrowds.add(crowd);
    return crowd;
  }

  #move(line: Line, lots: Line["parkedIn"]): void {
    this.#change(line, () => {
      // Staying put must not send it to the back of a lot that is being walked.
      for (const lot of line.parkedIn ?? []) if (!lots?.includes(lot)) lot.delete(line);
      line.parkedIn = lots;
      for (const lot of lots ?? []) lot.add(line);
    });
    for (const { key } of line.asks) {
      const crowd = this.#crowds.get(key);
      if (crowd?.lines.size !== 0) continue;
      this.#crowds.delete(key);
      this.#socialCrowds.delete(crowd);
    }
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
