// How the scheduler says "this changed, so look at these waiting jobs again".
//
// The scheduler is fast because it remembers. A request that did not fit is not tried again, a search for victims is
// not repeated, and each queue knows whose turn it is. So whatever changes the state must also say what is no longer
// known. There is one way to do that, modelled on kube-scheduler's cluster events and queueing hints:
//
// 1. The code that makes a change calls `state.report` with a typed event from `../events.ts`. It names no cache.
// 2. The event's row in `EFFECTS` below lists the caches that it outdates (`caches.ts`), and the hints that pick the
//    waiting jobs which it requeues (`hints.ts`).
// 3. A cache is either dropped by its effect, or compares a counter in `../generations.ts` when it is next read. The
//    counters are read-only outside this folder.
//
// To add a kind of change, add its event and report it. The compiler then asks for its row.
// To add a cache, guard it with a generation that fits. If none does, write its effect in `caches.ts`, and list that in
// the rows of the events that outdate it.
// To add a reason why a job cannot start, write a hint, and list it in the rows of the events that may end that reason.
//
// A structure that derives something from its own contents alone keeps that up to date itself, without events: a pool
// its indexes, and the backlog its order when an entry or a queue moves. Trial placements change a pool and undo the
// change, so they report nothing.

import type { EventFields, EventType, ReportEvent } from "../events.ts";
import type { Generations } from "../generations.ts";
import * as cache from "./caches.ts";
import { type Effect, type EffectContext, type InvalidationTargets, when } from "./effect.ts";
import * as hint from "./hints.ts";

interface Effects<Fields> {
  readonly outdates: readonly Effect<Fields>[];
  readonly requeues: readonly Effect<Fields>[];
}

const EFFECTS: { readonly [Type in EventType]: Effects<EventFields[Type]> } = {
  timeAdvanced: { outdates: [cache.timeBoundOrder], requeues: [] },
  passStarted: { outdates: [cache.staleShares], requeues: [hint.deferredUnresolvable, hint.fittingDeferredNodes] },
  historyRestored: { outdates: [cache.shares], requeues: [] },
  queueChanged: { outdates: [cache.workload, cache.queueOrder, cache.limits, cache.tenures], requeues: [] },
  budgetTurned: { outdates: [cache.workload, cache.queueOrder], requeues: [] },
  clusterChanged: {
    outdates: [cache.workload, cache.feasibility, cache.tenures],
    requeues: [hint.inCluster, hint.unresolvable],
  },
  storageOffered: { outdates: [cache.workload], requeues: [hint.wantingVolumes, hint.unresolvable] },
  nodeChanged: {
    outdates: [cache.workload, cache.nodeTimeline, cache.feasibility, cache.shares, cache.tenures],
    requeues: [hint.fittingNode, hint.nearNode, hint.unresolvable],
  },

  taskPlaced: {
    outdates: [
      cache.searches,
      cache.explanations,
      cache.nodeTimeline,
      // A placement frees nothing, unless more quota was reserved for it than it took.
      when(({ hadReservedQuota }) => hadReservedQuota, cache.reservedTries),
    ],
    requeues: [],
  },
  requestPlaced: { outdates: [], requeues: [hint.yieldingQuota, hint.peersOfRequest] },
  taskAdopted: {
    outdates: [cache.workload, cache.nodeTimeline, cache.quotaYields],
    requeues: [hint.fittingReservedNode, hint.peersOfArrival],
  },
  taskRetimed: { outdates: [cache.workload, cache.nodeTimeline], requeues: [hint.fittingNode] },
  idlenessChanged: { outdates: [cache.workload], requeues: [] },
  taskPreempted: { outdates: [cache.workload, cache.nodeTimeline], requeues: [] },
  taskReleased: {
    outdates: [cache.workload, cache.nodeTimeline],
    requeues: [
      hint.fittingNode,
      hint.peersOfDeparture,
      hint.underLimits,
      // Reservations count on the end of every task but an endless one.
      when(({ wasEndless }) => wasEndless, hint.unresolvable),
    ],
  },
  foreignAllocationAdded: {
    outdates: [cache.workload, cache.nodeTimeline, cache.tenures],
    requeues: [hint.fittingReservedNode, hint.peersOfArrival],
  },
  foreignAllocationRemoved: {
    outdates: [cache.workload, cache.nodeTimeline],
    requeues: [hint.fittingNode, hint.peersOfDeparture, hint.unresolvable],
  },

  quotaCharged: { outdates: [cache.quotaYields], requeues: [] },
  quotaReleased: { outdates: [], requeues: [hint.underLimits] },
  quotaOwed: { outdates: [cache.queueOrder, cache.places], requeues: [] },

  entryQueued: { outdates: [cache.workload], requeues: [] },
  // Other classes may have been leaving quota to the entry that was first.
  classChanged: { outdates: [], requeues: [hint.underLimits] },
  refusalDropped: { outdates: [cache.queueOrder], requeues: [] },

  placesChanged: { outdates: [cache.places, cache.queueOrder], requeues: [] },
  reservationMade: { outdates: [cache.explanations, cache.places], requeues: [] },
  reservationEnded: {
    outdates: [cache.explanations, cache.reservedTries, cache.queueOrder, cache.places],
    requeues: [hint.underLimits, hint.blockedByReservations],
  },
  reservationRefused: { outdates: [cache.queueOrder, cache.places], requeues: [] },
  reservationTurnEnded: { outdates: [cache.queueOrder, cache.places], requeues: [] },
};

/** Applies the effects of each event that is reported to it. */
export class Invalidator {
  readonly #context: EffectContext;

  constructor(targets: InvalidationTargets) {
    this.#context = {
      targets,
      generations: {
        queueOrder: 0,
        limits: 0,
        searches: 0,
        places: 0,
        explanations: 0,
        reservedTries: 0,
        feasibility: 0,
        tenures: 0,
      },
      deferred: { nodes: new Set(), unresolvable: false, sharesAtMs: Number.NEGATIVE_INFINITY },
    };
  }

  get generations(): Generations {
    return this.#context.generations;
  }

  readonly report: ReportEvent = (event) => {
    const { outdates, requeues } = EFFECTS[event.type];
    for (const effect of outdates) effect(this.#context, event);
    for (const effect of requeues) effect(this.#context, event);
  };
}
