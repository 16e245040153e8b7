import { FOR_RESERVATION } from "../backlog/account-backlog.ts";
import type { EquivalenceClass, QueueEntry } from "../backlog/equivalence-class.ts";
import { compareInQueue, firstEntry, firstOwnEntry } from "../backlog/fair-share.ts";
import { fits } from "../placement/place.ts";
import type { PlacementPlan } from "../reservations/plan.ts";
import { Reservation } from "../reservations/reservation.ts";
import type { State } from "../state.ts";
import { earliestFit, mayFitBefore } from "./earliest.ts";
import { Seniority } from "./seniority.ts";

/**
 * Decides who has a reservation. One is made only when a job is about to be passed, so where all jobs are alike there
 * are none, and fair share alone decides.
 */
export class Reserver {
  readonly #seniority: Seniority;

  constructor(private readonly state: State) {
    this.#seniority = new Seniority(state, isContending, (entry) => this.#hasSlot(entry));
  }

  /** Returns a blocked job that should have a reservation before this entry is placed, if there is one. */
  whoIsAheadOf(entry: QueueEntry): QueueEntry | undefined {
    const { backlog, queues, reservations, order } = this.state;
    for (const { entry: next, isDue } of reservations.nextIn.values()) {
      if (isDue && next !== entry && next.reservationTriedAt !== this.state.generations.searches) return next;
    }
    const senior = this.state.backfill === "default" ? this.#seniority.aheadOf(entry) : undefined;
    if (senior) return senior;
    const search = { slot: FOR_RESERVATION, accepts: isContending } as const;
    const ifBlocked = (other?: QueueEntry): QueueEntry | undefined =>
      other && other.equivClass !== entry.equivClass && !this.#mayStart(other.equivClass) ? other : undefined;
    const leader = ifBlocked(firstEntry(backlog, queues.root, search, order));
    const ownLeader = ifBlocked(backlog.ofAccount(entry.account).first(search));
    if (leader) this.#noteOvertaken(leader);
    if (ownLeader) this.#noteOvertaken(ownLeader);
    const first = leader ?? ownLeader;
    if (!first || !this.#hasSlot(first)) return undefined;
    if (leader && !reservations.isTurnOfOldest) return leader;
    for (const oldest of reservations.overtaken) {
      if (!isBlocked(oldest.equivClass) || !ifBlocked(oldest)) reservations.overtaken.delete(oldest);
      else if (this.#hasSlot(oldest)) return oldest;
    }
    return leader;
  }

  /**
   * Reserves the earliest fit for the entry, or records why there is none, so as not to look again. Returns the cost.
   */
  reserve(entry: QueueEntry): number {
    const { state } = this;
    const { reservations } = state;
    const { equivClass } = entry;
    const wasNext = [...reservations.nextIn].filter(([, next]) => next.entry === entry).map(([pool]) => pool);
    const verdicts = equivClass.verdicts.filter(
      (verdict, at) =>
        verdict.isResolvable && equivClass.isWithinLimits(at) && reservations.hasSlot(verdict.pool, entry),
    );
    reservations.serve(entry);
    entry.reservationTriedAt = state.generations.searches;
    if (wasNext.length === 0) reservations.isTurnOfOldest = !reservations.isTurnOfOldest;
    let best: PlacementPlan | undefined;
    for (const verdict of verdicts) {
      const plan = earliestFit(state, verdict.pool, verdict.request, reservations.unreserved());
      if (plan && (!best || plan.startMs < best.startMs)) best = plan;
      verdict.isUnresolvable = !plan && reservations.countIn(verdict.pool) === 0;
    }
    if (best) reservations.reserve(entry, best, false);
    for (const verdict of best ? [] : verdicts) {
      if (verdict.isUnresolvable) continue;
      if (earliestFit(state, verdict.pool, verdict.request, () => Infinity))
        reservations.nextIn.set(verdict.pool, { entry, isDue: false });
      else verdict.isUnresolvable = true;
    }
    if (!best) state.report({ type: "reservationRefused" });
    return best?.cost ?? state.running.runs.size;
  }

  /** Ends a reservation that is no longer valid, or moves it to better nodes. Returns the cost. */
  review(reservation: Reservation): number {
    const { state } = this;
    const { entry, plan, preempts } = reservation;
    const isFutile = preempts && state.running.leaving.size === 0;
    if (!plan.pool.open || reservation.isBroken || isFutile || this.#isOutranked(reservation)) {
      state.reservations.cancel(reservation);
      return 0;
    }
    reservation.isExclusive ||= reservation.hasItsAmounts && !preempts && !entry.equivClass.blocker(plan.request);
    // A costly plan is made again only after proportionally many changes.
    const isDue = state.generations.searches - reservation.plannedAt > (plan.cost < 100 ? 0 : 4 * plan.cost);
    if (preempts || !isDue || (reservation.hasItsAmounts && !reservation.isExclusive) || plan.pool.size === 1) return 0;
    reservation.plannedAt = state.generations.searches;
    const allowance = state.reservations.unreserved((each) => each === reservation);
    if (!reservation.isExclusive && !mayFitBefore(state, plan, allowance, reservation.startMs)) return plan.cost;
    const other = earliestFit(state, plan.pool, plan.request, allowance);
    const rival = other && new Reservation(state, entry, other, false);
    if (!rival) state.reservations.cancel(reservation);
    else if (isBetter(rival, reservation)) state.reservations.add(rival);
    return plan.cost;
  }

  /** A request that was only ever passed over for a smaller one is tried now, lest it lose its claim for want of a try. */
  #mayStart(equivClass: EquivalenceClass): boolean {
    if (!equivClass.isEligible()) return false;
    const allowance = this.state.reservations.allowance(equivClass.conditions.limitMs);
    return equivClass.verdicts.some(({ isInferred, pool, request }) => !isInferred || fits(pool, request, allowance));
  }

  #noteOvertaken(entry: QueueEntry): void {
    if (this.state.backfill === "default" && !isResponsive(entry)) this.state.reservations.overtaken.add(entry);
  }

  /** In a responsive queue the order changes with time, and the reservation follows it. */
  #isOutranked({ entry, preempts }: Reservation): boolean {
    if (preempts || !isResponsive(entry)) return false;
    const { backlog, order } = this.state;
    const first = firstOwnEntry(backlog, entry.queue, { accepts: isBlocked }, order);
    return first !== undefined && compareInQueue(first, entry, order) < 0;
  }

  #hasSlot(entry: QueueEntry): boolean {
    const { equivClass } = entry;
    if (entry.reservationTriedAt === this.state.generations.searches) return false;
    return equivClass.verdicts.some(
      (verdict, at) =>
        this.state.reservations.hasSlot(verdict.pool) && equivClass.isWithinLimits(at) && verdict.isResolvable,
    );
  }
}

/** Whether the class, if it cannot start, lacks only resources that will come free. */
function isBlocked(equivClass: EquivalenceClass): boolean {
  if (equivClass.isBorrower) return false;
  for (let at = 0; at < equivClass.verdicts.length; at++)
    if (equivClass.isWithinLimits(at) && equivClass.verdicts[at]?.isResolvable) return true;
  return false;
}

function isContending(equivClass: EquivalenceClass): boolean {
  return !equivClass.isBorrower && (equivClass.isEligible() || isBlocked(equivClass));
}

function isResponsive({ queue }: QueueEntry): boolean {
  return queue.policy.order === "responsive";
}

/** A rival must be strictly better, or a job could be moved from node to node for ever. */
function isBetter(rival: Reservation, current: Reservation): boolean {
  if (rival.hasItsAmounts) return current.isExclusive && rival.plan.startMs < current.plan.startMs;
  if (current.isExclusive) return true;
  return (
    rival.startMs < current.startMs || (current.startMs === Infinity && rival.awaited.length < current.awaited.length)
  );
}
