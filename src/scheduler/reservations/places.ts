// A job's place is all that it has been promised: nodes, the next reservation, or quota. Promises are made as jobs are
// passed, so they cannot be worked out again from what waits. A place therefore outlasts what ends its reservation
// through no fault of the job: a restart, a cluster that closes, or a change to a node.

import { earliestFit } from "../backfill/earliest.ts";
import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Demands } from "../demands.ts";
import type { NodeAllowance } from "../placement/place.ts";
import type { State } from "../state.ts";
import type { Place } from "../types.ts";
import { keyOf, type LapsedPlace, placeOf } from "./lapsed.ts";
import type { PlacementPlan } from "./plan.ts";

/** For so long, quota is kept for a job whose cluster is away. That is time to connect, and no more. */
const QUOTA_KEPT_MS = 120_000;

/** Returns every job's place, by a key that stays the same while the job waits. */
export function placesIn({ reservations }: State): Map<string, Place> {
  const places = new Map<string, Place>();
  const add = (place: Place): unknown => places.set(keyOf(place), { ...places.get(keyOf(place)), ...place });
  const at = ({ terms, step }: QueueEntry, cluster = step.requests[0]?.cluster ?? ""): Place => ({
    job: terms.job,
    group: step.groups[0] ?? 0,
    cluster,
  });
  for (const [{ queue, holder }, entry] of reservations.quotaOwed) {
    const { quotas = [] } = places.get(keyOf(at(entry))) ?? {};
    add({ ...at(entry), quotas: [...quotas, { queue, holder }] });
  }
  for (const [{ cluster }, { entry }] of reservations.nextIn) add({ ...at(entry, cluster), isNext: true });
  for (const reservation of reservations.byEntry.values()) add(placeOf(reservation));
  for (const { place } of reservations.lapsed.values()) add(place);
  return places;
}

/**
 * Gives jobs back their lapsed places on the clusters that are open. Returns false if one of those jobs cannot ask yet,
 * since the past of its budget is being read. Nothing may then be placed.
 */
export function restorePlaces(state: State, demands: Demands): boolean {
  const { lapsed, absent } = state.reservations;
  absent.clear();
  const due: LapsedPlace[] = [];
  for (const each of lapsed.values()) {
    const { job, group, cluster } = each.place;
    const waiting = demands.waiting.get(job);
    const entry = waiting?.entries.find(({ step, isBorrower }) => step.groups[0] === group && !isBorrower);
    each.entry = entry;
    const claim = entry?.step.requests.find((request) => request.cluster === cluster)?.total;
    const untilMs = each.sinceMs + QUOTA_KEPT_MS;
    if (state.pool(cluster).open) {
      if (waiting && demands.spentFor(waiting.demand).some(({ budget }) => !budget.isRead)) return false;
      due.push(each);
    } else if (entry && claim && state.nowMs < untilMs) absent.set(entry, { claim, untilMs });
  }
  const homeless = due.filter(({ place, entry }) => {
    lapsed.delete(keyOf(place));
    return entry && !restore(state, entry, place);
  });
  for (const { place, entry } of homeless) reserve(state, entry as QueueEntry, place, state.reservations.unreserved());
  for (const { place, entry } of due) {
    if (!entry || !place.isNext || entry.isReserved) continue;
    const pool = state.pool(place.cluster);
    state.reservations.nextIn.set(pool, { entry, isDue: state.reservations.countIn(pool) === 0 });
  }
  if (due.length > 0) state.report({ type: "placesChanged" });
  return true;
}

/** Returns false if the job had nodes, and no longer fits on them. */
function restore(state: State, entry: QueueEntry, place: Place): boolean {
  const { reservations } = state;
  for (const { queue, holder } of place.quotas ?? []) {
    const meter = entry.account.limits.find((each) => each.queue === queue && each.holder === holder);
    if (meter) reservations.notePassed(meter, entry);
  }
  const nodes = new Set(place.nodes);
  const unreserved = reservations.unreserved((other) => other.entry === entry);
  const onItsNodes: NodeAllowance = (node, shape) => (nodes.has(node.name) ? unreserved(node, shape) : 0);
  return nodes.size === 0 || reserve(state, entry, place, onItsNodes);
}

function reserve(state: State, entry: QueueEntry, { cluster, preempts }: Place, allowance: NodeAllowance): boolean {
  const { reservations, running } = state;
  const here = entry.equivClass.verdicts.filter(({ pool }) => pool.cluster === cluster);
  // Backfill may have borrowed the job's quota until its start, so a request that is over a limit now may be the one.
  const allowed = here.filter(({ request }) => !entry.equivClass.blocker(request));
  let plan: PlacementPlan | undefined;
  for (const { pool, request } of allowed.length > 0 ? allowed : here)
    plan ??= earliestFit(state, pool, request, allowance);
  if (!plan) return false;
  // The job may have been given a reservation on another cluster meanwhile.
  const other = reservations.byEntry.get(entry);
  const awaitsVictims = preempts === true && [...running.leaving].some(({ endMs }) => endMs >= plan.startMs);
  if (!other || (!other.preempts && plan.startMs < other.startMs)) reservations.reserve(entry, plan, awaitsVictims);
  return true;
}
