import type { Backlog } from "../backlog/backlog.ts";
import { isMoreUrgent, type QueueEntry } from "../backlog/equivalence-class.ts";
import type { ReportEvent } from "../events.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { NodeAllowance } from "../placement/place.ts";
import type { Account } from "../queues/account.ts";
import type { Meter } from "../queues/meter.ts";
import type { Vector } from "../structures/vector.ts";
import type { Place, SchedulerOptions } from "../types.ts";
import { keyOf, type LapsedPlace, placeOf } from "./lapsed.ts";
import type { PlacementPlan } from "./plan.ts";
import { Reservation, type ReservationContext } from "./reservation.ts";

/** Each reservation keeps some resources idle, so only the first few blocked jobs of a cluster have one. */
const MOST_IN_A_CLUSTER = 8;

/** What the reservations need of the scheduler's state. */
export interface ReservationsContext extends ReservationContext {
  readonly backfill: SchedulerOptions["backfill"];
  readonly backlog: Backlog;
  readonly report: ReportEvent;
}

/** All reservations. A node is in at most one. */
export class Reservations {
  readonly byEntry = new Map<QueueEntry, Reservation>();
  readonly preemptors = new Set<Reservation>();
  /** Blocked jobs that others have passed, and that have had no reservation yet, oldest first. */
  readonly overtaken = new Set<QueueEntry>();
  /** For each cluster, the job that needs nodes which are reserved. No other job gets a reservation there before it. */
  readonly nextIn = new Map<NodePool, { readonly entry: QueueEntry; isDue: boolean }>();
  /**
   * For each limit, the job that was first passed under it. That job stays ahead until it starts, whatever the shares.
   */
  readonly quotaOwed = new Map<Meter, QueueEntry>();
  /** Every other reservation goes to the job that was first passed, so that one in a busy queue gets its turn too. */
  isTurnOfOldest = false;
  readonly lapsed = new Map<string, LapsedPlace>();
  /** The jobs whose clusters have only just gone away, each with the quota that is kept for it. */
  readonly absent = new Map<QueueEntry, { readonly claim: Vector; readonly untilMs: number }>();

  readonly #byNode = new Map<NodeInfo, Reservation>();
  readonly #counts = new Map<NodePool, number>();

  constructor(private readonly state: ReservationsContext) {}

  on(node: NodeInfo): Reservation | undefined {
    return this.#byNode.get(node);
  }

  countIn(pool: NodePool): number {
    return this.#counts.get(pool) ?? 0;
  }

  hasSlot(pool: NodePool, entry?: QueueEntry): boolean {
    const next = this.nextIn.get(pool);
    if (next && !(next.isDue && next.entry === entry)) return false;
    return this.countIn(pool) < (this.state.backfill === "easy" ? 1 : MOST_IN_A_CLUSTER);
  }

  /** Returns what the reservations, except those `ignored`, leave to tasks with this time limit. */
  allowance(limitMs: number, ignored?: (reservation: Reservation) => boolean): NodeAllowance {
    const endMs = this.state.nowMs + limitMs;
    return (node, shape) => {
      const reservation = this.#byNode.get(node);
      return !reservation || ignored?.(reservation) ? Infinity : reservation.allowance(node, shape, endMs);
    };
  }

  /** Allows only nodes that are in no reservation, or in one that is `ignored`. */
  unreserved(ignored?: (reservation: Reservation) => boolean): NodeAllowance {
    return (node) => {
      const reservation = this.#byNode.get(node);
      return !reservation || ignored?.(reservation) ? Infinity : 0;
    };
  }

  /** Adds a reservation, and ends any other that has one of its nodes. */
  add(reservation: Reservation): void {
    const { entry, plan, claims, preempts } = reservation;
    this.cancel(this.byEntry.get(entry));
    for (const node of claims.keys()) this.cancel(this.#byNode.get(node));
    for (const node of claims.keys()) this.#byNode.set(node, reservation);
    this.serve(entry);
    this.byEntry.set(entry, reservation);
    if (preempts) this.preemptors.add(reservation);
    this.#counts.set(plan.pool, this.countIn(plan.pool) + 1);
    entry.queue.reservations++;
    this.state.backlog.setReserved(entry, true);
    this.state.report({ type: "reservationMade" });
  }

  reserve(entry: QueueEntry, plan: PlacementPlan, preempts: boolean): void {
    this.add(new Reservation(this.state, entry, plan, preempts));
  }

  /** Ends a reservation, and puts its entry back in its equivalence class. */
  cancel(reservation: Reservation | undefined): void {
    if (!reservation || this.byEntry.get(reservation.entry) !== reservation) return;
    const { entry, plan, claims } = reservation;

    for (const node of claims.keys()) this.#byNode.delete(node);
    this.byEntry.delete(entry);
    this.preemptors.delete(reservation);
    this.#counts.set(plan.pool, this.countIn(plan.pool) - 1);
    entry.queue.reservations--;
    this.state.backlog.setReserved(entry, false);
    this.state.report({ type: "reservationEnded", account: entry.account, pool: plan.pool });
    const next = this.nextIn.get(plan.pool);
    if (next) next.isDue = true;
  }

  /** Ends a reservation that its job is to get back. */
  suspend(reservation: Reservation | undefined): void {
    if (!reservation) return;
    this.keep(placeOf(reservation), reservation.entry);
    this.cancel(reservation);
  }

  /** Keeps a place for a job, which need not be waiting yet. */
  keep(place: Place, entry?: QueueEntry): void {
    this.lapsed.set(keyOf(place), { place, entry, sinceMs: this.state.nowMs });
    this.state.report({ type: "placesChanged" });
  }

  dropLapsed(isChosen: (lapsed: LapsedPlace) => boolean): void {
    for (const [key, lapsed] of this.lapsed) {
      if (!isChosen(lapsed)) continue;
      this.lapsed.delete(key);
      this.state.report({ type: "placesChanged" });
    }
  }

  /** Drops all that was promised to an entry which has been placed or withdrawn. */
  forget(entry: QueueEntry): void {
    if (entry.isReserved) this.cancel(this.byEntry.get(entry));
    this.serve(entry);
    for (const meter of entry.account.limits) if (this.quotaOwed.get(meter) === entry) this.quotaOwed.delete(meter);
  }

  /** Notes that an entry has been passed under a limit. The first to be passed is owed the quota. */
  readonly notePassed = (meter: Meter, entry: QueueEntry): void => {
    if (this.quotaOwed.has(meter) || entry.isReserved) return;
    this.quotaOwed.set(meter, entry);
    this.state.report({ type: "quotaOwed" });
  };

  /**
   * A job that its queue's limit blocks reserves no nodes. Not checked after backfill, which takes quota only until the
   * reservation's start: the job would lose its nodes while it waited for that, and the quota while it waited for them.
   */
  cancelThoseOverLimits(spender?: Account): void {
    for (const reservation of this.byEntry.values()) {
      const meter = reservation.preempts ? undefined : reservation.entry.equivClass.blocker(reservation.plan.request);
      if (meter && (spender?.limits.includes(meter) ?? true)) this.cancel(reservation);
    }
  }

  /** Takes back what was promised to the jobs that are less urgent than a new entry. */
  makeWayFor(newcomer: QueueEntry): void {
    const { queue } = newcomer;
    const isBehind = (other: QueueEntry): boolean => isMoreUrgent(newcomer, other);
    for (const { entry } of this.nextIn.values()) if (isBehind(entry)) this.serve(entry);
    // After a restart every job comes anew, and those that were there before have had their chance.
    const { sinceMs: cameMs = Infinity } = newcomer.terms;
    this.dropLapsed(({ entry, place, sinceMs }) => cameMs > sinceMs && !place.preempts && !!entry && isBehind(entry));
    if (queue.reservations === 0 && !queue.sharesScope) return;
    for (const [entry, reservation] of this.byEntry)
      if (isBehind(entry) && !reservation.preempts) this.cancel(reservation);
  }

  /** Notes that the entry no longer waits for a reservation. */
  serve(entry: QueueEntry): void {
    this.overtaken.delete(entry);
    if (this.nextIn.size === 0) return;
    for (const [pool, next] of this.nextIn) {
      if (next.entry !== entry) continue;
      this.nextIn.delete(pool);
      this.state.report({ type: "reservationTurnEnded" });
    }
  }
}
