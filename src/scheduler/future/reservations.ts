import type { Node } from "../nodes/node.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Account } from "../queues/account.ts";
import { compareUrgency, type Ticket } from "../queues/line.ts";
import type { Meter } from "../queues/meter.ts";
import type { State } from "../state.ts";
import type { Plan } from "./earliest.ts";
import { Reservation } from "./reservation.ts";
import type { Allowance } from "./trial.ts";

/** Each one keeps some room idle, so only the first few blocked jobs of a cluster have one. */
const MOST_IN_A_CLUSTER = 8;

/** All reservations. A node is in at most one. */
export class Reservations {
  readonly byTicket = new Map<Ticket, Reservation>();
  readonly preemptors = new Set<Reservation>();
  /** Blocked jobs that others have passed, and that have had no reservation yet, oldest first. */
  readonly overtaken = new Set<Ticket>();
  /** For a cluster: the job that needs nodes which are reserved. No other gets a reservation there before it. */
  readonly nextIn = new Map<Pool, { readonly ticket: Ticket; isDue: boolean }>();
  /** For a limit: the job that was first passed under it. It stays ahead until it starts, however shares change. */
  readonly quotaOwed = new Map<Meter, Ticket>();
  /** Every other reservation goes to the job that was first passed, so that one in a busy queue gets its turn too. */
  isTurnOfOldest = false;
  /** Rises whenever one is made or ends. */
  version = 0;
  ended = 0;
  readonly #byNode = new Map<Node, Reservation>();
  readonly #counts = new Map<Pool, number>();

  constructor(private readonly state: State) {}

  on(node: Node): Reservation | undefined {
    return this.#byNode.get(node);
  }

  countIn(pool: Pool): number {
    return this.#counts.get(pool) ?? 0;
  }

  hasSlot(pool: Pool, ticket?: Ticket): boolean {
    const next = this.nextIn.get(pool);
    if (next && !(next.isDue && next.ticket === ticket)) return false;
    return this.countIn(pool) < (this.state.backfill === "easy" ? 1 : MOST_IN_A_CLUSTER);
  }

  /** What the reservations, but those `ignored`, leave to tasks with this time limit. */
  allowance(limitMs: number, ignored?: (reservation: Reservation) => boolean): Allowance {
    const endMs = this.state.nowMs + limitMs;
    return (node, shape) => {
      const reservation = this.#byNode.get(node);
      return !reservation || ignored?.(reservation) ? Infinity : reservation.allowance(node, shape, endMs);
    };
  }

  /** Allows only nodes that are in no reservation, but those `ignored`. */
  unreserved(ignored?: (reservation: Reservation) => boolean): Allowance {
    return (node) => {
      const reservation = this.#byNode.get(node);
      return !reservation || ignored?.(reservation) ? Infinity : 0;
    };
  }

  /** Any other that has one of its nodes ends. */
  add(reservation: Reservation): void {
    const { ticket, plan, claims, preempts } = reservation;
    this.cancel(this.byTicket.get(ticket));
    for (const node of claims.keys()) this.cancel(this.#byNode.get(node));
    for (const node of claims.keys()) this.#byNode.set(node, reservation);
    this.serve(ticket);
    this.byTicket.set(ticket, reservation);
    if (preempts) this.preemptors.add(reservation);
    this.#counts.set(plan.pool, this.countIn(plan.pool) + 1);
    ticket.line.account.queue.reservations++;
    this.state.waitingRoom.setReserved(ticket, true);
    this.version++;
  }

  reserve(ticket: Ticket, plan: Plan, preempts: boolean): void {
    this.add(new Reservation(this.state, ticket, plan, preempts));
  }

  /** Its ticket goes back in line. */
  cancel(reservation: Reservation | undefined): void {
    if (!reservation || this.byTicket.get(reservation.ticket) !== reservation) return;
    const { ticket, plan, claims } = reservation;
    const { waitingRoom } = this.state;
    for (const node of claims.keys()) this.#byNode.delete(node);
    this.byTicket.delete(ticket);
    this.preemptors.delete(reservation);
    this.#counts.set(plan.pool, this.countIn(plan.pool) - 1);
    ticket.line.account.queue.reservations--;
    waitingRoom.setReserved(ticket, false);
    waitingRoom.loosen(ticket.line.account);
    waitingRoom.reopen(waitingRoom.heldBack, ({ pool }) => pool === plan.pool);
    waitingRoom.epoch++;
    this.version++;
    this.ended++;
    const next = this.nextIn.get(plan.pool);
    if (next) next.isDue = true;
  }

  /** The ticket has been granted, or is gone. */
  forget(ticket: Ticket): void {
    if (ticket.isReserved) this.cancel(this.byTicket.get(ticket));
    this.serve(ticket);
    for (const meter of ticket.line.account.limits)
      if (this.quotaOwed.get(meter) === ticket) this.quotaOwed.delete(meter);
  }

  readonly notePassed = (meter: Meter, ticket: Ticket): void => {
    if (this.quotaOwed.has(meter) || ticket.isReserved) return;
    this.quotaOwed.set(meter, ticket);
    this.state.waitingRoom.epoch++;
  };

  /**
   * A job that its queue's limit blocks reserves no nodes. Not checked after backfill, which takes quota only until the
   * reservation's start: the job would lose its nodes while it waited for that, and the quota while it waited for them.
   */
  cancelThoseOverLimits(spender?: Account): void {
    for (const reservation of this.byTicket.values()) {
      const meter = reservation.preempts ? undefined : reservation.ticket.line.blocker(reservation.plan.ask);
      if (meter && (spender?.limits.includes(meter) ?? true)) this.cancel(reservation);
    }
  }

  /** A job of higher priority has come to a queue. */
  makeWayFor(newcomer: Ticket): void {
    const { account } = newcomer.line;
    this.state.version++;
    const isBehind = (other: Ticket): boolean =>
      other.line.account.queue === account.queue && compareUrgency(newcomer, other) < 0;
    for (const { ticket } of this.nextIn.values()) if (isBehind(ticket)) this.serve(ticket);
    if (account.queue.reservations === 0) return;
    for (const [ticket, reservation] of this.byTicket)
      if (isBehind(ticket) && !reservation.preempts) this.cancel(reservation);
  }

  touch(node: Node): void {
    this.#byNode.get(node)?.touch(node);
  }

  /** It no longer waits for a reservation. */
  serve(ticket: Ticket): void {
    this.overtaken.delete(ticket);
    if (this.nextIn.size === 0) return;
    for (const [pool, next] of this.nextIn) {
      if (next.ticket !== ticket) continue;
      this.nextIn.delete(pool);
      this.state.waitingRoom.epoch++;
    }
  }
}
