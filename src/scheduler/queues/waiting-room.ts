import { parentOf } from "../../model/queue-path.ts";
import { amountsKey } from "../../model/resources.ts";
import { sharing } from "../ask.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Step } from "../steps.ts";
import type { Terms } from "../types.ts";
import type { Account } from "./account.ts";
import { firstTicket, type Order } from "./fair-share.ts";
import { Gate } from "./gate.ts";
import { type Conditions, Line, Ticket } from "./line.ts";
import type { Scale } from "./meter.ts";
import { Queue } from "./queue.ts";

/**
 * The queue tree and the lines that wait in it. An ask that finds no room has its gate shut, and then costs nothing
 * until room that it could use comes free.
 */
export class WaitingRoom {
  readonly root: Queue;
  readonly queues = new Map<string, Queue>();
  readonly gates = new Map<string, Gate>();
  readonly socialGates = new Set<Gate>();
  /** Gates that are shut only because of reservations. */
  readonly heldBack = new Set<Gate>();
  /** Rises whenever a line that could not start may be able to. */
  epoch = 0;
  readonly order: Order;
  readonly #orderForFreeRoom: Order;
  readonly #open = new Set<Gate>();
  #serial = 0;

  constructor(
    private readonly scale: Scale,
    betweenUsers: boolean,
    private readonly poolOf: (cluster: string) => Pool,
  ) {
    this.root = new Queue(scale, "", undefined);
    this.order = { scale, betweenUsers, forFreeRoom: false };
    this.#orderForFreeRoom = { scale, betweenUsers, forFreeRoom: true };
  }

  /** A queue that has no policy yet has no limits. */
  queue(name: string): Queue {
    let queue = this.queues.get(name);
    if (!queue) {
      const parent = parentOf(name);
      queue = new Queue(this.scale, name, parent === undefined ? this.root : this.queue(parent));
      this.queues.set(name, queue);
    }
    return queue;
  }

  account({ queue, user = "" }: Pick<Terms, "queue" | "user">): Account {
    return this.queue(queue).account(user);
  }

  removeQueue(name: string): void {
    const queue = this.queues.get(name);
    this.queues.delete(name);
    queue?.parent?.children.splice(queue.parent.children.indexOf(queue), 1);
    queue?.parent?.readMin();
  }

  /** The ticket to try next. */
  next(): Ticket | undefined {
    if (this.#open.size === 0) return undefined;
    const search = { slot: 0, epoch: this.epoch, accepts: isEligible } as const;
    return firstTicket(this.root, search, this.#orderForFreeRoom);
  }

  keyOf({ job, neverPreempts, sparesOwn }: Terms, { asks }: Step, { limitMs, held, isStart }: Conditions): string {
    const preempts = neverPreempts ? "never" : sparesOwn ? "others" : "all";
    const key = `${limitMs} ${isStart} ${preempts}\n${asks.map((ask) => ask.key).join("\n")}`;
    return held ? `${key}\n${job} ${amountsKey(held.amounts)}` : key;
  }

  join(terms: Terms, step: Step, conditions: Conditions, key = this.keyOf(terms, step, conditions)): Ticket {
    const account = this.account(terms);
    let line = account.linesByKey.get(key);
    if (!line) {
      const gates = step.asks.map((ask) => this.gates.get(ask.key) ?? this.#newGate(ask));
      line = new Line(key, account, gates.length === 1 ? (gates[0] as Gate).alone : gates, conditions, this);
      account.linesByKey.set(key, line);
      this.#count(line, 1);
    }
    line.size++;
    const asks = step.asks.map((ask, at) => sharing((line.gates[at] as Gate).ask, ask));
    const ticket = new Ticket(terms, { asks, groups: step.groups }, line, this.#serial++);
    this.setReserved(ticket, false);
    return ticket;
  }

  leave(ticket: Ticket): void {
    const { line } = ticket;
    this.setReserved(ticket, true);
    if (--line.size > 0) return;
    line.account.linesByKey.delete(line.key);
    this.#count(line, -1);
  }

  /** Takes a ticket out of its line, or puts it back. */
  setReserved(ticket: Ticket, isReserved: boolean): void {
    const { account, tickets } = ticket.line;
    const first = tickets.first;
    ticket.isReserved = isReserved;
    if (isReserved) tickets.delete(ticket);
    else tickets.add(ticket);
    account.refile(ticket.line);
    // Others may have been leaving the quota to it.
    if (isReserved || tickets.first !== first) this.loosen(account);
  }

  /** What the account's limits allow may have grown. */
  loosen({ limits }: Account): void {
    if (!limits.some(({ hasBlocked, hasYielders }) => hasBlocked || hasYielders)) return;
    for (const meter of limits) {
      meter.version++;
      meter.hasBlocked = meter.hasYielders = false;
    }
    const widest = limits.at(-1);
    if (widest) this.queue(widest.queue).reconsider();
  }

  refuse(gate: Gate, fromMs: number): void {
    gate.refusedFromMs = fromMs;
    if (fromMs > 0) this.heldBack.add(gate);
    else this.heldBack.delete(gate);
    this.#file(gate);
  }

  reopen(among: Iterable<Gate>, mayFit: (gate: Gate) => boolean): void {
    for (const gate of among) {
      if (gate.refusedFromMs === undefined || !mayFit(gate)) continue;
      gate.refusedFromMs = undefined;
      this.heldBack.delete(gate);
      this.#open.add(gate);
      this.epoch++;
    }
  }

  #newGate(ask: Step["asks"][number]): Gate {
    const gate = new Gate(ask, this.poolOf(ask.cluster));
    this.gates.set(ask.key, gate);
    if (ask.social) this.socialGates.add(gate);
    return gate;
  }

  #count({ gates, conditions }: Line, change: 1 | -1): void {
    for (const gate of gates) {
      gate.countLine(conditions.limitMs, change);
      this.#file(gate);
      if (!gate.isUnused) continue;
      this.gates.delete(gate.ask.key);
      this.socialGates.delete(gate);
      this.heldBack.delete(gate);
    }
  }

  #file(gate: Gate): void {
    if (gate.admitsAny) this.#open.add(gate);
    else this.#open.delete(gate);
  }
}

function isEligible(line: Line): boolean {
  return line.isEligible();
}
