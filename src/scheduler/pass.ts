import type { Ask } from "./ask.ts";
import type { Demands } from "./demands.ts";
import { whoNeedsTheQuota } from "./future/quota.ts";
import type { Reservation } from "./future/reservation.ts";
import type { Reserver } from "./future/reserver.ts";
import { type Claimant, fits, place } from "./nodes/placement.ts";
import { Preemptor } from "./preemption/preemptor.ts";
import { firstTicket } from "./queues/fair-share.ts";
import type { Line, Ticket } from "./queues/line.ts";
import type { State } from "./state.ts";
import type { Decisions, Grant, Hold } from "./types.ts";
import { wakeForPeer } from "./waking.ts";

/** Looking at this many runs takes about as long as placing one task. */
const RUNS_PER_TASK = 20;

interface Placed {
  readonly ask: Ask;
  readonly holds: Hold[];
}

/** One bounded stretch of deciding: reserved jobs first, then all others in turn, then evictions for those left. */
export class Pass {
  readonly #grants: Grant[] = [];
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
    const done = this.#serveReserved() && this.#serveWaiting() && this.#preempt();
    const { evictions, wakeAtMs } = this.#preemptor;
    return { grants: this.#grants, evictions, done, wakeAtMs };
  }

  /** An eviction ends a pass, so that a victim has been withdrawn before it can be granted more. */
  get #mustStop(): boolean {
    const { cost, evictions } = this.#preemptor;
    return this.#spent + cost / RUNS_PER_TASK >= this.budget || evictions.length > 0;
  }

  #serveReserved(): boolean {
    const { state } = this;
    const { preemptors, byTicket } = state.reservations;
    for (const reservation of [...preemptors, ...byTicket.values()]) {
      if (reservation.isTried || byTicket.get(reservation.ticket) !== reservation) continue;
      if (this.#mustStop) return false;
      if (!this.#serveIfReady(reservation)) this.#spent += this.reserver.review(reservation) / RUNS_PER_TASK;
      reservation.noteTried();
    }
    return true;
  }

  #serveIfReady(reservation: Reservation): boolean {
    const { ticket } = reservation;
    const { line } = ticket;
    const allowance = this.state.reservations.allowance(line.conditions.limitMs, (other) => other === reservation);
    for (const [at, gate] of line.gates.entries()) {
      const ask = ticket.step.asks[at] as Ask;
      if (!gate.pool.open || gate.refusedFromMs === 0 || line.blocker(ask)) continue;
      const holds = place(gate.pool, ask, claimantOf(ticket, allowance));
      if (!holds) continue;
      this.#grant(ticket, { ask, holds });
      this.state.reservations.cancelThoseOverLimits(line.account);
      return true;
    }
    return false;
  }

  #serveWaiting(): boolean {
    const { state } = this;
    while (!this.#mustStop) {
      const ticket = state.backfill === "none" ? this.#firstIfEligible() : state.waitingRoom.next();
      if (!ticket) return true;
      const placed = this.#place(ticket);
      if (!placed) {
        this.#spent++;
        continue;
      }
      const passed = state.backfill === "none" ? undefined : this.reserver.whoIsAheadOf(ticket);
      if (!passed) {
        this.#grant(ticket, placed);
        continue;
      }
      for (const hold of placed.holds) state.pool(hold.cluster).remove(hold);
      if (state.backfill !== "default" || !this.#preemptor.attempt(passed))
        this.#spent += 1 + this.reserver.reserve(passed) / RUNS_PER_TASK;
      if (!this.#serveReserved()) return false;
    }
    return false;
  }

  #firstIfEligible(): Ticket | undefined {
    const { root, epoch, order } = this.state.waitingRoom;
    const accepts = (line: Line): boolean =>
      line.isEligible() || line.gates.some((gate, at) => line.isWithinLimits(at) && gate.isHopeful);
    const first = firstTicket(root, { epoch, accepts }, order);
    return first?.line.isEligible() ? first : undefined;
  }

  /** Takes room for the ticket's step, or else notes at each of its gates why not. */
  #place(ticket: Ticket): Placed | undefined {
    const { state } = this;
    const { line } = ticket;
    const { limitMs } = line.conditions;
    for (const [at, gate] of line.gates.entries()) {
      const { pool } = gate;
      const ask = ticket.step.asks[at] as Ask;
      if (!gate.admits(limitMs) || !line.isWithinLimits(at)) continue;
      const { epoch } = state.waitingRoom;
      if (whoNeedsTheQuota(state, ticket, ask, state.reservations.notePassed)) {
        // Asking may have changed who is ahead, and then the line is asked again.
        line.yieldQuota(at, epoch);
        continue;
      }
      const allowance = state.reservations.countIn(pool) > 0 ? state.reservations.allowance(limitMs) : undefined;
      const holds = pool.open ? place(pool, ask, claimantOf(ticket, allowance)) : undefined;
      if (holds) return { ask, holds };
      const isHeldBack = pool.open && allowance && (gate.refusedFromMs !== undefined || fits(pool, ask));
      state.waitingRoom.refuse(gate, isHeldBack ? limitMs : 0);
    }
    return undefined;
  }

  #preempt(): boolean {
    if (this.state.backfill !== "default") return true;
    for (const ticket of this.#preemptor.candidates()) {
      if (this.#mustStop || this.#preemptor.attempt(ticket)) return false;
    }
    return true;
  }

  #grant(ticket: Ticket, { ask, holds }: Placed): void {
    const { state } = this;
    const { terms, line } = ticket;
    state.reservations.forget(ticket);
    for (const hold of holds) {
      const node = state.nodeOf(hold);
      state.running.add(hold, node, terms, line.account, state.nowMs);
      state.touch(node);
    }
    // Quota that was held for it may be more than it took.
    if (!line.conditions.held) state.taken += holds.length;
    this.demands.grant(ticket, ask);
    if (line.account.limits.some(({ hasYielders }) => hasYielders)) state.waitingRoom.loosen(line.account);
    for (const { shape } of ask.parts) wakeForPeer(state, { cluster: ask.cluster, shape }, "came");
    this.#grants.push({ job: terms.job, cluster: ask.cluster, holds });
    this.#spent += holds.length;
  }
}

function claimantOf({ terms: { job, queue }, step: { groups } }: Ticket, allowance: Claimant["allowance"]): Claimant {
  return { job, queue, groups, allowance };
}
