// A snapshot is a second scheduler in the same state, on which a question can be tried out.

import type { StorageOffer } from "../../model/storage.ts";
import type { TopologyLevel } from "../../model/topology.ts";
import { forEachInSteps, type Steps } from "../../runtime/steps.ts";
import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Memory } from "../memory.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { Reservation } from "../reservations/reservation.ts";
import type { Reservations } from "../reservations/reservations.ts";
import type { RunningTask } from "../running/run.ts";
import type {
  Allocation,
  Decisions,
  Demand,
  ForeignAllocation,
  JobTerms,
  NodeGroup,
  NodeSpec,
  QueuePolicy,
  Reason,
} from "../types.ts";
import { type Internals, openingFor } from "./openings.ts";

/** These bound the memory of a snapshot, and the time that a pass on it takes. */
const MOST_WAITING = 3000;
const MOST_COPIED = 60_000;
/** A snapshot of at most this many nodes, tasks and jobs is cheap enough to take for one question. */
const FEW = 3000;
export const STEPS_PER_PASS = 20;
const MOST_PASSES_TRIED = 500;
const OFFERS_PER_STEP = 10;

/** The calls with which a snapshot is filled and played forward. */
export interface SchedulerCalls {
  readonly memory: Pick<Memory, "remember">;
  setTime(nowMs: number): void;
  setQueue(policy: QueuePolicy): void;
  setClusterOpen(cluster: string, open: boolean): void;
  setTopology(cluster: string, levels: readonly TopologyLevel[]): void;
  setStorage(cluster: string, id: string, offer: StorageOffer): void;
  setNode(spec: NodeSpec): void;
  addForeign(allocation: ForeignAllocation): ForeignAllocation;
  adopt(allocation: Allocation, terms: JobTerms, startedMs: number, nodeGroups?: readonly NodeGroup[]): void;
  setIdle(allocation: Allocation, isIdle: boolean): void;
  release(allocation: Allocation): void;
  setDemand(demand: Demand): void;
  withdraw(job: string): void;
  pass(budget: number): Decisions;
  explain(job: string): Reason | undefined;
}

export interface SchedulerSnapshot extends Internals {
  readonly scheduler: SchedulerCalls;
}

export function isSmall(internals: Internals): boolean {
  return sizeOf(internals) <= FEW;
}

export function canBeCopied(internals: Internals): boolean {
  return internals.demands.waiting.size <= MOST_WAITING && sizeOf(internals) <= MOST_COPIED;
}

function sizeOf({ state, demands }: Internals): number {
  let size = state.running.runs.size + demands.waiting.size;
  for (const pool of state.pools.values()) size += pool.size + Math.floor(pool.storage.offers.size / OFFERS_PER_STEP);
  return size;
}

/**
 * Lists what a scheduler holds now, which is quick, and returns the work of giving a new scheduler that state. The
 * original may go on meanwhile, and the work may be done more than once.
 */
export function capture(
  { state, demands }: Internals,
  newSnapshot: () => SchedulerSnapshot,
): () => Steps<SchedulerSnapshot> {
  const { nowMs, queues, running } = state;
  const allQueues = [queues.root, ...queues.all()];
  const pools = [...state.pools.values()].map((pool) => {
    const nodes = [...pool.everyNode()];
    const specs = nodes.flatMap(({ spec }) => spec ?? []);
    const foreign = nodes.flatMap(({ allocations }) => allocations.filter((each) => !running.runs.has(each)));
    return {
      cluster: pool.cluster,
      open: pool.open,
      levels: pool.levels,
      offers: [...pool.storage.offers],
      specs,
      foreign,
    };
  });
  const runs = [...running.runs.values()];
  const idleRuns = [...running.idle.byJob.values()].flatMap((ofJob) => [...ofJob]);
  const waiting = [...demands.waiting.values()];
  const promises = promisesIn(state.reservations);

  return function* () {
    const snapshot = newSnapshot();
    const { scheduler } = snapshot;
    scheduler.setTime(nowMs);
    for (const queue of allQueues) {
      copyQueue(snapshot, queue);
      yield;
    }
    snapshot.state.budgets.follow(state.budgets);
    for (const { cluster, open, levels, offers, specs, foreign } of pools) {
      scheduler.setClusterOpen(cluster, open);
      scheduler.setTopology(cluster, levels);
      yield* forEachInSteps(offers, ([id, offer]) => scheduler.setStorage(cluster, id, offer));
      yield* forEachInSteps(specs, (spec) => scheduler.setNode(spec));
      yield* forEachInSteps(foreign, (allocation) => scheduler.addForeign(allocation));
    }
    yield* forEachInSteps(runs, (run) => copyRun(snapshot, run, state.foreign.has(run)));
    yield* forEachInSteps(idleRuns, ({ allocation }) => scheduler.setIdle(allocation, true));
    for (const [job, takers] of running.idle.gaveWay) snapshot.state.running.idle.gaveWay.set(job, new Set(takers));
    for (const [job, times] of running.reversals) snapshot.state.running.reversals.set(job, times);
    yield* forEachInSteps(waiting, ({ demand, entries }) => {
      scheduler.setDemand(demand);
      const reservedQuota = entries[0]?.equivClass.conditions.reservedQuota;
      if (reservedQuota) snapshot.demands.reserveQuota(demand, reservedQuota);
    });
    copyPromises(snapshot, promises);
    return snapshot;
  };
}

function copyQueue({ scheduler, state }: SchedulerSnapshot, queue: QueueInfo): void {
  scheduler.setQueue(queue.policy);
  if (!queue.parent) return;
  scheduler.memory.remember(queue.pastUsage(), 0);
  if (queue.policy.order !== "responsive") return;
  const copy = state.queues.get(queue.name);
  copy.pace.copyFrom(queue.pace);
  for (const { meter, group, runTimes } of queue.accounts.values()) {
    copy.account(meter.user, group).runTimes.copyFrom(runTimes);
  }
}

function copyRun({ scheduler, state }: SchedulerSnapshot, run: RunningTask, isForeign: boolean): void {
  const { allocation, job, startedMs, endMs, isLeaving, isOverdue, nodeGroups } = run;
  // An overdue run is copied as one that should have ended long ago, which the snapshot's first pass finds out.
  const endsAtMs = isOverdue ? Number.MIN_SAFE_INTEGER : endMs;
  if (isForeign) return void scheduler.addForeign(isLeaving ? { ...allocation, endsAtMs } : allocation);
  scheduler.adopt(allocation, job.terms, startedMs, nodeGroups);
  const copy = isLeaving && state.running.runs.get(allocation);
  if (!copy) return;
  state.running.markLeaving(copy, endsAtMs - (job.terms.gracePeriodMs ?? 0));
  state.report({ type: "taskPreempted", node: copy.node });
}

type Promises = Pick<Reservations, "byEntry" | "overtaken" | "nextIn" | "quotaOwed" | "lapsed" | "isTurnOfOldest">;

/** What jobs were promised depends on who came when, so a snapshot could not work it out again. */
function promisesIn({ byEntry, overtaken, nextIn, quotaOwed, lapsed, isTurnOfOldest }: Reservations): Promises {
  return {
    byEntry: new Map(byEntry),
    overtaken: new Set(overtaken),
    nextIn: new Map(nextIn),
    quotaOwed: new Map(quotaOwed),
    lapsed: new Map(lapsed),
    isTurnOfOldest,
  };
}

/** A job whose queue or demand has changed since the capture may have other entries, and then loses its promise. */
function copyPromises({ state, demands }: SchedulerSnapshot, promises: Promises): void {
  const copyOf = ({ terms, step }: QueueEntry): QueueEntry | undefined =>
    demands.waiting.get(terms.job)?.entries.find((each) => each.step.groups[0] === step.groups[0]);
  const { reservations } = state;
  for (const [entry, { plan, preempts, isExclusive }] of promises.byEntry) {
    const copy = copyOf(entry);
    const request = copy?.step.requests[entry.step.requests.findIndex(({ key }) => key === plan.request.key)];
    if (!copy || !request) continue;
    const reservation = new Reservation(state, copy, { ...plan, request, pool: state.pool(request.cluster) }, preempts);
    reservation.isExclusive = isExclusive;
    reservations.add(reservation);
  }
  for (const copy of [...promises.overtaken].map(copyOf)) if (copy) reservations.overtaken.add(copy);
  for (const [{ cluster }, { entry, isDue }] of promises.nextIn) {
    const copy = copyOf(entry);
    if (copy) reservations.nextIn.set(state.pool(cluster), { entry: copy, isDue });
  }
  for (const [meter, entry] of promises.quotaOwed) {
    const copy = copyOf(entry);
    const same = copy?.account.meters[entry.account.meters.indexOf(meter)];
    if (copy && same) reservations.quotaOwed.set(same, copy);
  }
  for (const [key, { place, sinceMs }] of promises.lapsed) reservations.lapsed.set(key, { place, sinceMs });
  reservations.isTurnOfOldest = promises.isTurnOfOldest;
}

/**
 * Says whether the demand starts at once, or else returns what it displaces, which may be nothing. It changes the snapshot.
 */
export function* tryOut(snapshot: SchedulerSnapshot, demand: Demand): Steps<"starts" | ForeignAllocation[]> {
  const { scheduler } = snapshot;
  scheduler.setDemand(demand);
  const displaced: ForeignAllocation[] = [];
  for (let passes = 0; passes < MOST_PASSES_TRIED; passes++) {
    yield;
    const { placements, evictions, displacements, done } = scheduler.pass(STEPS_PER_PASS);
    if (placements.some(({ job }) => job === demand.job)) return "starts";
    const isForIt = ({ by }: { by: string }): boolean => by === (demand.partOf ?? demand.job);
    displaced.push(...evictions.filter(isForIt).flatMap(({ allocations }) => allocations));
    displaced.push(...displacements.filter(isForIt).map(({ allocation }) => allocation));
    if (done) return displaced;
  }
  return openingFor(snapshot, demand) ? "starts" : displaced;
}
