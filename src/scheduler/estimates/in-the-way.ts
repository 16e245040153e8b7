// Which running tasks a waiting job waits for.

import { earliestFit } from "../backfill/earliest.ts";
import { whoNeedsTheQuota } from "../backfill/quota.ts";
import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { NodeInfo } from "../nodes/node.ts";
import { place } from "../placement/place.ts";
import type { Meter } from "../queues/meter.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { PlacementPlan } from "../reservations/plan.ts";
import { lackOf, waitFor } from "../reservations/timeline.ts";
import { compareEnds, type RunningTask } from "../running/run.ts";
import type { State } from "../state.ts";
import { order } from "../structures/sorted.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Allocation } from "../types.ts";
import type { Start } from "./projection.ts";

/** Finds where the entry would fit soonest if no other job waited. */
function soonestFit(state: State, { step }: QueueEntry): PlacementPlan | undefined {
  let soonest: PlacementPlan | undefined;
  for (const request of step.requests) {
    const pool = state.pool(request.cluster);
    const plan = pool.open ? earliestFit(state, pool, request, () => Infinity) : undefined;
    if (plan && (!soonest || plan.startMs < soonest.startMs)) soonest = plan;
  }
  return soonest;
}

/** Returns the tasks that hold the quota or the nodes which the entry needs. `projected` is where it should start. */
export function inTheWayOf(state: State, entry: QueueEntry, projected: Start | undefined): RunningTask[] {
  const reservation = state.reservations.byEntry.get(entry);
  if (reservation) return reservation.awaited;
  const [request] = entry.step.requests;
  if (!request) return [];
  const blockers = entry.step.requests.map((each) => entry.equivClass.blocker(each));
  const [meter] = blockers;
  if (meter && blockers.every((each) => each && !each.isCapacity)) return underLimit(state, meter, request.total);
  const allocations = projected?.allocations ?? soonestFit(state, entry)?.allocations ?? onEmptyNodes(state, request);
  const holders = onNodes(state, allocations, projected?.atMs);
  if (holders.length > 0) return holders;
  // The room is free and is kept for a job ahead, so this job waits for what that one does.
  const nodes = new Set(allocations.map(({ cluster, node }) => state.pool(cluster).node(node)));
  const kept = [...state.reservations.byEntry.values()].filter(({ claims }) =>
    [...claims.keys()].some((each) => nodes.has(each)),
  );
  if (kept.length > 0) return kept.flatMap(({ awaited }) => awaited);
  const owed = whoNeedsTheQuota(state, entry, request);
  const claim = owed?.entry.step.requests[0]?.total;
  return owed && claim ? underLimit(state, owed.meter, claim) : [];
}

/** Returns the tasks that must end before the allocations fit, and those that make way for jobs ahead by `startMs`. */
function onNodes(state: State, allocations: readonly Allocation[], startMs = -Infinity): RunningTask[] {
  const claims = new Map<NodeInfo, Vector>();
  for (const { cluster, node: name, shape } of allocations) {
    const node = state.pool(cluster).node(name);
    if (node) claims.set(node, (claims.get(node) ?? new Vector()).add(vectorOf(shape.resources)));
  }
  return [...claims].flatMap(([node, claim]) => {
    const [runs, lack] = [state.running.on(node), lackOf(node.capacity, node.used, claim)];
    const needed = new Set(waitFor(lack, runs)?.awaited ?? runs.filter(({ needs }) => needs.overlaps(lack)));
    return runs.filter((run) => needed.has(run) || (run.endMs <= startMs && run.needs.overlaps(claim)));
  });
}

function underLimit({ running }: State, meter: Meter, claim: Vector): RunningTask[] {
  const runs = [...running.jobsUnder(meter)].flatMap((job) => [...job.runs]).sort(compareEnds);
  const lack = lackOf(meter.max, meter.used, claim);
  // A limit on the number of jobs is lifted by the first to end.
  return lack.hasAny ? [...(waitFor(lack, runs)?.awaited ?? runs)] : runs.slice(0, 1);
}

/** Where no end of a task can be counted on, the work in the way is that on any nodes which would do. */
function onEmptyNodes(state: State, request: PlacementRequest): Allocation[] {
  const pool = state.pool(request.cluster).emptied();
  const allocations = place(pool, request) ?? [];
  for (const allocation of allocations) pool.remove(allocation);
  return allocations;
}

/** Returns Muster's jobs among the tasks, other than `asker`, with the one that ends last first. */
export function byJob(state: State, runs: readonly RunningTask[], asker: string): { job: string; endMs: number }[] {
  const ends = new Map<string, number>();
  for (const run of runs) {
    const { id } = run.job;
    if (id !== asker && !state.foreign.has(run)) ends.set(id, Math.max(ends.get(id) ?? 0, run.endMs));
  }
  return [...ends].map(([job, endMs]) => ({ job, endMs })).sort((a, b) => order(b.endMs, a.endMs));
}
