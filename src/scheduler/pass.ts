import { whoNeedsTheQuota } from "./backfill/quota.ts";
import type { Reserver } from "./backfill/reserver.ts";
import { type ClassSearch, FOR_PLACEMENT } from "./backlog/account-backlog.ts";
import type { EquivalenceClass, QueueEntry } from "./backlog/equivalence-class.ts";
import { firstEntry } from "./backlog/fair-share.ts";
import type { Demands } from "./demands.ts";
import { fits, type NodeAllowance, place, type Requester } from "./placement/place.ts";
import { Preemptor } from "./preemption/preemptor.ts";
import type { PlacementRequest } from "./requests/request.ts";
import { restorePlaces } from "./reservations/places.ts";
import type { Reservation } from "./reservations/reservation.ts";
import type { State } from "./state.ts";
import type { Allocation, Decisions, Placement } from "./types.ts";

/** Looking at this many runs takes about as long as placing one task. */
const RUNS_PER_TASK = 20;
/** So does trying this many requests that do not fit. */
const REFUSALS_PER_TASK = 5;
const LOOKS_PER_CANDIDATE = 2;

const ELIGIBLE: ClassSearch = {
  slot: FOR_PLACEMENT,
  accepts: (equivClass) => !equivClass.isBorrower && equivClass.isEligible(),
};
const BORROWING: ClassSearch = { accepts: (equivClass) => equivClass.isBorrower && equivClass.isEligible() };

interface Placed {
  readonly request: PlacementRequest;
  readonly allocations: Allocation[];
}

/** One bounded stretch of scheduling: jobs with reservations first, then all others in turn, borrowers last, then preemption. */
export class SchedulingPass {
  readonly #placements: Placement[] = [];
  readonly #preemptor: Preemptor;
  #spent = 0;

  constructor(
    private readonly state: State,
    private readonly demands: Demands,
    private readonly reserver: Reserver,
    private readonly budget: number,
  ) {
    this.#preemptor = new Preemptor(state);
  }

  run(): Decisions {
    const mayPlace = restorePlaces(this.state, this.demands);
    const done =
      !mayPlace || (this.demands.refreshMore() && this.#serveReserved() && this.#serveWaiting() && this.#preempt());
    const { evictions, displacements, wakeAtMs = Infinity } = this.#preemptor;
    const { running, reservations, budgets } = this.state;
    // The tasks that have just started bring the end of their budgets nearer.
    this.demands.reviewBudgets();
    // A job that has reserved what a leaving task holds looks elsewhere once that task is overdue.
    const isAwaited = running.leaving.size > 0 && reservations.byEntry.size > 0;
    let atMs = Math.min(wakeAtMs, isAwaited ? running.nextOverdueMs : Infinity, budgets.reviewAtMs);
    for (const { untilMs } of reservations.absent.values()) atMs = Math.min(atMs, untilMs);
    return {
      placements: this.#placements,
      evictions,
      displacements,
      done,
      looks: this.state.backlog.effort.settle(this.#placements.length > 0),
      wakeAtMs: atMs < Infinity ? atMs : undefined,
    };
  }

  /** An eviction ends a pass, so that the caller can withdraw the victim before more of it is placed. */
  get #mustStop(): boolean {
    const { cost, evictions } = this.#preemptor;
    return this.#spent + cost / RUNS_PER_TASK >= this.budget || evictions.length > 0;
  }

  #serveReserved(): boolean {
    const { state } = this;
    const { preemptors, byEntry } = state.reservations;
    for (const reservation of [...preemptors, ...byEntry.values()]) {
      if (reservation.isTried || byEntry.get(reservation.entry) !== reservation) continue;
      if (this.#mustStop) return false;
      if (!this.#serveIfReady(reservation)) this.#spent += this.reserver.review(reservation) / RUNS_PER_TASK;
      reservation.noteTried();
    }
    return true;
  }

  #serveIfReady(reservation: Reservation): boolean {
    const { entry } = reservation;
    const { equivClass } = entry;
    const allowance = this.state.reservations.allowance(
      equivClass.conditions.limitMs,
      (other) => other === reservation,
    );
    for (const [at, verdict] of equivClass.verdicts.entries()) {
      const request = entry.step.requests[at] as PlacementRequest;
      if (!verdict.pool.open || verdict.refusedFromMs === 0 || equivClass.blocker(request)) continue;
      const allocations = place(verdict.pool, request, requesterOf(entry, allowance));
      if (!allocations) continue;
      this.#commit(entry, { request, allocations });
      this.state.reservations.cancelThoseOverLimits(equivClass.account);
      return true;
    }
    return false;
  }

  #serveWaiting(): boolean {
    const { state } = this;
    while (!this.#mustStop) {
      const entry = state.backfill === "none" ? this.#firstIfEligible() : this.#next();
      if (state.backlog.effort.isSpent) return false;
      if (!entry) return true;
      const placed = this.#place(entry);
      if (!placed) {
        this.#spent += 1 / REFUSALS_PER_TASK;
        continue;
      }
      const passed = state.backfill === "none" ? undefined : this.reserver.whoIsAheadOf(entry);
      if (!passed) {
        this.#commit(entry, placed);
        continue;
      }
      for (const allocation of placed.allocations) state.pool(allocation.cluster).remove(allocation);
      if (state.backfill !== "default" || !this.#preemptor.attempt(passed))
        this.#spent += 1 + this.reserver.reserve(passed) / RUNS_PER_TASK;
      if (!this.#serveReserved()) return false;
    }
    return false;
  }

  #next(): QueueEntry | undefined {
    const { backlog, queues, orderForFreeResources } = this.state;
    return backlog.unschedulable.admitsAny
      ? (firstEntry(backlog, queues.root, ELIGIBLE, orderForFreeResources) ?? this.#nextBorrower())
      : undefined;
  }

  #nextBorrower(): QueueEntry | undefined {
    const { backlog, queues, orderForFreeResources } = this.state;
    return backlog.borrowers > 0 ? firstEntry(backlog, queues.root, BORROWING, orderForFreeResources) : undefined;
  }

  /** Without backfill, nothing passes a job that waits for resources which will come free. */
  #firstIfEligible(): QueueEntry | undefined {
    const { backlog, queues, order } = this.state;
    const accepts = (equivClass: EquivalenceClass): boolean =>
      !equivClass.isBorrower &&
      (equivClass.isEligible() ||
        equivClass.verdicts.some((verdict, at) => equivClass.isWithinLimits(at) && verdict.isResolvable));
    const first = firstEntry(backlog, queues.root, { accepts }, order) ?? this.#nextBorrower();
    return first?.equivClass.isEligible() ? first : undefined;
  }

  /** Allocates resources for the entry's step, or else records for each of its requests why that failed. */
  #place(entry: QueueEntry): Placed | undefined {
    const { state } = this;
    const { equivClass } = entry;
    const { limitMs } = equivClass.conditions;
    for (const [at, verdict] of equivClass.verdicts.entries()) {
      const { pool } = verdict;
      const request = entry.step.requests[at] as PlacementRequest;
      if (verdict.refusalFor(limitMs) || !equivClass.isWithinLimits(at)) continue;
      const generation = state.generations.queueOrder;
      if (whoNeedsTheQuota(state, entry, request, state.reservations.notePassed)) {
        // The check may have changed who is ahead. The yield is then already out of date, and the class is tried again.
        equivClass.yieldQuota(at, generation);
        state.backlog.yieldedIn = generation;
        continue;
      }
      const allowance = state.reservations.countIn(pool) > 0 ? state.reservations.allowance(limitMs) : undefined;
      const allocations = pool.open ? place(pool, request, requesterOf(entry, allowance)) : undefined;
      if (allocations) return { request, allocations };
      const isReservedForOthers =
        pool.open && allowance && (verdict.refusedFromMs !== undefined || fits(pool, request));
      state.backlog.unschedulable.refuse(verdict, isReservedForOthers ? limitMs : 0);
    }
    return undefined;
  }

  #preempt(): boolean {
    if (this.state.backfill !== "default") return true;
    const { effort } = this.state.backlog;
    for (const entry of this.#preemptor.candidates()) {
      if (this.#mustStop || effort.isSpent || this.#preemptor.attempt(entry)) return false;
      effort.looks += LOOKS_PER_CANDIDATE;
    }
    return true;
  }

  #commit(entry: QueueEntry, { request, allocations }: Placed): void {
    const { state } = this;
    const { terms, queue, account } = entry;
    const hadReservedQuota = entry.equivClass.conditions.reservedQuota !== undefined;
    state.reservations.forget(entry);
    for (const allocation of allocations) {
      const node = state.nodeOf(allocation);
      state.budgets.start(state.running.add(allocation, node, terms, queue, account, state.nowMs));
      state.report({ type: "taskPlaced", node, hadReservedQuota });
    }

    this.demands.countPlaced(entry, request);
    state.report({ type: "requestPlaced", request, account });
    this.#placements.push({ job: terms.job, cluster: request.cluster, allocations });
    this.#spent += allocations.length;
  }
}

function requesterOf(
  { terms: { job, queue }, step: { groups } }: QueueEntry,
  allowance: NodeAllowance | undefined,
): Requester {
  return { job, queue, groups, allowance };
}
