import { compareInQueue, firstOwnTicket, firstTicket } from "../queues/fair-share.ts";
import type { Line, Ticket } from "../queues/line.ts";
import type { State } from "../state.ts";
import { earliestRoom, mayHaveRoomBefore, type Plan } from "./earliest.ts";
import { Reservation } from "./reservation.ts";
import { Seniority } from "./seniority.ts";

/**
 * Decides who has a reservation. One is made only when a job is about to be passed, so where all jobs are alike there
 * are none, and fair share alone decides.
 */
export class Reserver {
  readonly #seniority: Seniority;

  constructor(private readonly state: State) {
    this.#seniority = new Seniority(state, isContending, (ticket) => this.#hasSlot(ticket));
  }

  /** A blocked job that should have a reservation before this ticket is granted, if there is one. */
  whoIsAheadOf(ticket: Ticket): Ticket | undefined {
    const { waitingRoom, reservations } = this.state;
    for (const { ticket: next, isDue } of reservations.nextIn.values()) {
      if (isDue && next !== ticket && next.askedAt !== this.state.version) return next;
    }
    const senior = this.state.backfill === "default" ? this.#seniority.aheadOf(ticket) : undefined;
    if (senior) return senior;
    const search = { slot: 1, epoch: waitingRoom.epoch, accepts: isContending } as const;
    const leader = ifBlocked(firstTicket(waitingRoom.root, search, waitingRoom.order));
    const ownLeader = ifBlocked(ticket.line.account.first(search));
    if (leader) this.#noteOvertaken(leader);
    if (ownLeader) this.#noteOvertaken(ownLeader);
    const first = leader ?? ownLeader;
    if (!first || !this.#hasSlot(first)) return undefined;
    if (leader && !reservations.isTurnOfOldest) return leader;
    for (const oldest of reservations.overtaken) {
      if (oldest === ticket || !isBlocked(oldest.line) || oldest.line.isEligible())
        reservations.overtaken.delete(oldest);
      else if (this.#hasSlot(oldest)) return oldest;
    }
    return leader;
  }

  /** Gives the ticket the earliest room, or notes why not, so that it is not asked for again. Answers with the cost. */
  reserve(ticket: Ticket): number {
    const { state } = this;
    const { reservations } = state;
    const { line } = ticket;
    const wasNext = [...reservations.nextIn].filter(([, next]) => next.ticket === ticket).map(([pool]) => pool);
    const gates = line.gates.filter(
      (gate, at) => gate.isHopeful && line.isWithinLimits(at) && reservations.hasSlot(gate.pool, ticket),
    );
    reservations.serve(ticket);
    ticket.askedAt = state.version;
    if (wasNext.length === 0) reservations.isTurnOfOldest = !reservations.isTurnOfOldest;
    let best: Plan | undefined;
    for (const gate of gates) {
      const plan = earliestRoom(state, gate.pool, gate.ask, reservations.unreserved());
      if (plan && (!best || plan.startMs < best.startMs)) best = plan;
      gate.isHopeless = !plan && reservations.countIn(gate.pool) === 0;
    }
    if (best) reservations.reserve(ticket, best, false);
    for (const gate of best ? [] : gates) {
      if (gate.isHopeless) continue;
      if (earliestRoom(state, gate.pool, gate.ask, () => Infinity))
        reservations.nextIn.set(gate.pool, { ticket, isDue: false });
      else gate.isHopeless = true;
    }
    if (!best) state.waitingRoom.epoch++;
    return best?.cost ?? state.running.runs.size;
  }

  /** Ends a reservation that no longer holds, or moves it to better nodes. Answers with the cost. */
  review(reservation: Reservation): number {
    const { state } = this;
    const { ticket, plan, preempts } = reservation;
    const wasInVain = preempts && state.running.leaving.size === 0;
    if (!plan.pool.open || reservation.isBroken || wasInVain || this.#isOutranked(reservation)) {
      state.reservations.cancel(reservation);
      return 0;
    }
    reservation.isExclusive ||= reservation.hasItsAmounts && !preempts && !ticket.line.blocker(plan.ask);
    // Looking again is paid for by the changes since the last look.
    const isDue = state.version - reservation.plannedAt > (plan.cost < 100 ? 0 : 4 * plan.cost);
    if (preempts || !isDue || (reservation.hasItsAmounts && !reservation.isExclusive) || plan.pool.size === 1) return 0;
    reservation.plannedAt = state.version;
    const allowance = state.reservations.unreserved((each) => each === reservation);
    if (!reservation.isExclusive && !mayHaveRoomBefore(state, plan, allowance, reservation.startMs)) return plan.cost;
    const other = earliestRoom(state, plan.pool, plan.ask, allowance);
    const rival = other && new Reservation(state, ticket, other, false);
    if (!rival) state.reservations.cancel(reservation);
    else if (isBetter(rival, reservation)) state.reservations.add(rival);
    return plan.cost;
  }

  #noteOvertaken(ticket: Ticket): void {
    if (this.state.backfill === "default" && !isResponsive(ticket)) this.state.reservations.overtaken.add(ticket);
  }

  /** In a responsive queue the order changes with time, and the reservation follows it. */
  #isOutranked({ ticket, preempts }: Reservation): boolean {
    if (preempts || !isResponsive(ticket)) return false;
    const { order, epoch } = this.state.waitingRoom;
    const first = firstOwnTicket(ticket.line.account.queue, { epoch, accepts: isBlocked }, order);
    return first !== undefined && compareInQueue(first, ticket, order) < 0;
  }

  #hasSlot(ticket: Ticket): boolean {
    const { line } = ticket;
    if (ticket.askedAt === this.state.version) return false;
    return line.gates.some(
      (gate, at) => this.state.reservations.hasSlot(gate.pool) && line.isWithinLimits(at) && gate.isHopeful,
    );
  }
}

/** Whether, if it cannot start, that is for want of room which will come. */
function isBlocked(line: Line): boolean {
  for (let at = 0; at < line.gates.length; at++) if (line.isWithinLimits(at) && line.gates[at]?.isHopeful) return true;
  return false;
}

function ifBlocked(ticket: Ticket | undefined): Ticket | undefined {
  return ticket?.line.isEligible() ? undefined : ticket;
}

function isContending(line: Line): boolean {
  return line.isEligible() || isBlocked(line);
}

function isResponsive({ line }: Ticket): boolean {
  return line.account.queue.policy.order === "responsive";
}

/** Only strictly, or a job could be moved from node to node for ever. */
function isBetter(rival: Reservation, current: Reservation): boolean {
  if (rival.hasItsAmounts) return current.isExclusive && rival.plan.startMs < current.plan.startMs;
  if (current.isExclusive) return true;
  return rival.startMs < current.startMs || (current.startMs === Infinity && rival.awaited < current.awaited);
}
