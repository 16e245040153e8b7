// A queue's quota is room too: small jobs must not keep it from a large one that is ahead of them.

import type { Ask } from "../ask.ts";
import { firstTicket } from "../queues/fair-share.ts";
import { compareUrgency, type Line, type Ticket } from "../queues/line.ts";
import type { Meter } from "../queues/meter.ts";
import { compareEnds, willEnd } from "../running.ts";
import type { State } from "../state.ts";
import type { Vector } from "../structures/vector.ts";
import { ceilingOf, endsBefore, lackOf, waitFor } from "./timeline.ts";

/** The job that needs some quota which this ask would take, and by when. */
export interface Precedence {
  readonly ticket: Ticket;
  readonly meter: Meter;
  readonly startMs: number;
}

/** What a meter will have in use once those that were told to stop have gone, and their preemptors have started. */
export function usedSoon({ running, reservations }: State, meter: Meter): Vector {
  const used = meter.used.copy();
  for (const { job, needs } of running.leaving) if (meter.jobs.has(job)) used.add(needs, -1);
  for (const { ticket, plan } of reservations.preemptors) if (isUnder(ticket, meter)) used.add(plan.ask.total);
  return used;
}

/** The first job that this one would delay by taking its quota. `passed` hears of each that it competes with. */
export function whoNeedsTheQuota(
  state: State,
  ticket: Ticket,
  { total }: Ask,
  passed?: (meter: Meter, other: Ticket) => void,
): Precedence | undefined {
  const { account, conditions } = ticket.line;
  if (conditions.held) return undefined;
  for (const meter of account.limits) {
    const isLastTurn = conditions.isStart && meter.jobs.size + 1 === meter.maxJobs;
    for (const { ticket: other, startMs } of isLastTurn ? state.reservations.byTicket.values() : []) {
      const needsIt = other !== ticket && other.line.conditions.isStart && isUnder(other, meter);
      if (needsIt) return { ticket: other, meter, startMs };
    }
    if (!meter.max.concerns(total)) continue;
    for (const { ticket: other } of state.reservations.preemptors) {
      if (!isUnder(other, meter) || meter.max.minus(usedSoon(state, meter)).allows(total)) continue;
      return { ticket: other, meter, startMs: state.nowMs };
    }
    for (const [other, claim] of thoseAhead(state, ticket, meter)) {
      if (!wouldCrowd(meter, claim, total)) continue;
      const runs = [...meter.jobs].flatMap((job) => [...job.runs].filter(willEnd)).sort(compareEnds);
      const wait = waitFor(lackOf(meter.max, meter.used, claim), runs);
      // Two jobs can each be ahead under a different limit. If one has its quota and yields, the other must not.
      if (!wait || (wait.awaited.length === 0 && !other.isReserved && other.line.isYielding)) continue;
      passed?.(meter, other);
      const startMs = Math.max(wait.readyMs, state.reservations.byTicket.get(other)?.startMs ?? state.nowMs);
      if (endsBefore(state.nowMs + conditions.limitMs, startMs)) continue;
      if (!ceilingOf(meter.max, claim, runs, wait, startMs).minus(meter.used).allows(total))
        return { ticket: other, meter, startMs };
    }
  }
  return undefined;
}

function wouldCrowd({ left }: Meter, claim: Vector, total: Vector): boolean {
  return !left.only(claim).adjust(claim, -1).allows(total);
}

/** Those that have a reservation, and the one that is owed the quota; or else the first under the meter, and of the user. */
function thoseAhead({ reservations, waitingRoom }: State, ticket: Ticket, meter: Meter): Map<Ticket, Vector> {
  const ahead = new Map<Ticket, Vector>();
  for (const [other, { plan, preempts }] of reservations.byTicket) {
    if (!preempts && isUnder(other, meter)) ahead.set(other, plan.ask.total);
  }
  const claimOf = (line: Line): Vector | undefined =>
    line.gates.find(({ ask, isHopeful }) => isHopeful && !line.conditions.held && waitsOnlyFor(line, ask, meter))?.ask
      .total;
  const search = { epoch: 0, accepts: (line: Line) => line === ticket.line || claimOf(line) !== undefined };
  const { account } = ticket.line;
  const owed = reservations.quotaOwed.get(meter);
  const isOutranked = owed?.line.account.queue === account.queue && compareUrgency(ticket, owed) < 0;
  const owedClaim = owed && owed.line !== ticket.line && !isOutranked && claimOf(owed.line);
  if (owed && owedClaim) ahead.set(owed, owedClaim);
  if (owed && !owed.isReserved && (owed === ticket || owedClaim)) return ahead;
  const isFifo = account.queue.policy.order !== "responsive";
  const scope = meter.user === undefined ? waitingRoom.queue(meter.queue) : undefined;
  for (const first of [
    scope && firstTicket(scope, search, waitingRoom.order),
    (isFifo || !scope) && account.first(search),
  ]) {
    const claim = first && first.line !== ticket.line && !first.line.isEligible() && claimOf(first.line);
    if (first && claim) ahead.set(first, claim);
  }
  return ahead;
}

/** A job that another limit blocks would get this quota when it got that. */
function waitsOnlyFor(line: Line, ask: Ask, meter: Meter): boolean {
  const blocker = line.blocker(ask);
  if (!blocker) return true;
  return blocker === meter && !meter.allows(ask.total, undefined) && !line.account.queue.excessWhenIdle(ask.total);
}

function isUnder({ line }: Ticket, meter: Meter): boolean {
  return line.account.limits.includes(meter);
}
