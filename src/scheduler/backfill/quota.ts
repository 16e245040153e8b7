// Backfill applies to quota as it does to nodes: small jobs must not keep it from a large one that is ahead of them.

import { type EquivalenceClass, isMoreUrgent, type QueueEntry } from "../backlog/equivalence-class.ts";
import { firstEntry } from "../backlog/fair-share.ts";
import { excessWhenIdle } from "../queues/idle-excess.ts";
import { beyondOwnKeep } from "../queues/keeping.ts";
import type { Meter } from "../queues/meter.ts";
import type { PlacementRequest } from "../requests/request.ts";
import { ceilingOf, endsBefore, lackOf, waitFor } from "../reservations/timeline.ts";
import { compareEnds, type RunningTask, willEnd } from "../running/run.ts";
import type { State } from "../state.ts";
import type { Vector } from "../structures/vector.ts";

/** A job that needs some quota which another request would take, and the time by which it needs it. */
export interface Precedence {
  readonly entry: QueueEntry;
  readonly meter: Meter;
  readonly startMs: number;
}

/** Returns what a meter will have in use once the stopping tasks and `gone` have ended, and preemptors have started. */
export function usedSoon({ running, reservations }: State, meter: Meter, gone: readonly RunningTask[] = []): Vector {
  const used = meter.used.copy();
  for (const { job, needs } of running.leaving) if (running.jobsUnder(meter).has(job)) used.add(needs, -1);
  for (const { job, needs, isLeaving } of gone)
    if (!isLeaving && running.jobsUnder(meter).has(job)) used.add(needs, -1);
  for (const { entry, plan } of reservations.preemptors) {
    if (entry.account.meters.includes(meter)) used.add(plan.request.total);
  }
  return used;
}

/** Returns the first job that the entry would delay by taking its quota. `passed` is told of each competing job. */
export function whoNeedsTheQuota(
  state: State,
  entry: QueueEntry,
  { total }: PlacementRequest,
  passed?: (meter: Meter, other: QueueEntry) => void,
): Precedence | undefined {
  const { account, conditions } = entry.equivClass;
  if (conditions.reservedQuota) return undefined;
  for (const meter of account.limits) {
    const isLastTurn = conditions.isStart && meter.runningJobs + 1 === meter.maxJobs;
    for (const { entry: other, startMs } of isLastTurn ? state.reservations.byEntry.values() : []) {
      const needsIt = other !== entry && other.equivClass.conditions.isStart && isUnder(other, meter);
      if (needsIt) return { entry: other, meter, startMs };
    }
    if (!meter.max.concerns(total)) continue;
    for (const { entry: other } of state.reservations.preemptors) {
      if (!isUnder(other, meter)) continue;
      const left = meter.max.minus(usedSoon(state, meter));
      const kept = account.keptFrom(meter, total, (each) => usedSoon(state, each));
      if ((kept ? left.minus(kept) : left).allows(total)) continue;
      return { entry: other, meter, startMs: state.nowMs };
    }
    for (const [other, claim] of thoseAhead(state, entry, meter)) {
      // What is kept idle from the job ahead is of no use to it, so the part of the request that takes that is harmless.
      const kept = other.account.keptFrom(meter, claim);
      const max = kept ? meter.max.minus(kept) : meter.max;
      const shared = kept ? beyondOwnKeep(entry.queue, other.queue, total) : total;
      if (!wouldCrowd(kept ? meter.left.minus(kept) : meter.left, claim, shared)) continue;
      const runs = [...state.running.jobsUnder(meter)]
        .flatMap((job) => [...job.runs].filter(willEnd))
        .sort(compareEnds);
      const wait = waitFor(lackOf(max, meter.used, claim), runs);
      // Two jobs can each be ahead under a different limit. If one has its quota and yields, the other must not.
      if (!wait || (wait.awaited.length === 0 && !other.isReserved && other.equivClass.isYielding)) continue;
      passed?.(meter, other);
      const startMs = Math.max(wait.readyMs, state.reservations.byEntry.get(other)?.startMs ?? state.nowMs);
      if (endsBefore(state.nowMs + conditions.limitMs, startMs)) continue;
      if (!ceilingOf(max, claim, runs, wait, startMs).minus(meter.used).allows(shared))
        return { entry: other, meter, startMs };
    }
  }
  return undefined;
}

function wouldCrowd(left: Vector, claim: Vector, total: Vector): boolean {
  return !left.only(claim).adjust(claim, -1).allows(total);
}

/**
 * Returns the entries that are ahead under a meter, with their claims. They are those with a reservation and the one
 * that is owed the quota. If none is owed it, the first under the meter and the user's own first take its place.
 */
function thoseAhead(
  { reservations, backlog, queues, order }: State,
  entry: QueueEntry,
  meter: Meter,
): Map<QueueEntry, Vector> {
  const ahead = new Map<QueueEntry, Vector>();
  for (const [other, { plan, preempts }] of reservations.byEntry) {
    if (!preempts && isUnder(other, meter)) ahead.set(other, plan.request.total);
  }
  for (const [other, { claim }] of reservations.absent) {
    if (other !== entry && isUnder(other, meter) && !isMoreUrgent(entry, other)) ahead.set(other, claim);
  }
  const claimOf = (equivClass: EquivalenceClass): Vector | undefined =>
    equivClass.verdicts.find(
      ({ request, isResolvable }) =>
        isResolvable &&
        !equivClass.isBorrower &&
        !equivClass.conditions.reservedQuota &&
        waitsOnlyFor(equivClass, request, meter),
    )?.request.total;
  const search = {
    accepts: (equivClass: EquivalenceClass) =>
      (equivClass === entry.equivClass && !entry.isBorrower) || claimOf(equivClass) !== undefined,
  };
  const { queue, account } = entry;
  const owed = reservations.quotaOwed.get(meter);
  const isOutranked = owed && isMoreUrgent(entry, owed);
  const owedClaim = owed && owed.equivClass !== entry.equivClass && !isOutranked && claimOf(owed.equivClass);
  if (owed && owedClaim) ahead.set(owed, owedClaim);
  if (owed && !owed.isReserved && (owed === entry || owedClaim)) return ahead;
  const isFifo = queue.policy.order !== "responsive";
  const scope = meter.holder === undefined ? queues.get(meter.queue) : undefined;
  for (const first of [
    scope && firstEntry(backlog, scope, search, order),
    (isFifo || !scope) && backlog.ofAccount(account).first(search),
  ]) {
    const claim =
      first && first.equivClass !== entry.equivClass && !first.equivClass.isEligible() && claimOf(first.equivClass);
    if (first && claim) ahead.set(first, claim);
  }
  return ahead;
}

/** Whether no other limit blocks the request. If one did, the job would get this quota when it got that. */
function waitsOnlyFor(equivClass: EquivalenceClass, request: PlacementRequest, meter: Meter): boolean {
  const blocker = equivClass.blocker(request);
  if (!blocker) return true;
  const { account, queue, first } = equivClass;
  const { total } = request;
  if (blocker !== meter || meter.allows(total, undefined, account.keptFrom(meter, total))) return false;
  return !excessWhenIdle(queue, first?.terms ?? account.meter, total);
}

function isUnder({ equivClass }: QueueEntry, meter: Meter): boolean {
  return equivClass.account.limits.includes(meter);
}
