import type { Demands } from "../demands.ts";
import { Heap } from "../heap.ts";
import { jobOf } from "../running.ts";
import type { Scheduler } from "../scheduler.ts";
import type { State } from "../state.ts";
import type { Demand, Hold } from "../types.ts";

/** Nodes, tasks and jobs copied, and tasks then started. It keeps a rehearsal to some tens of milliseconds. */
const MOST_STEPS = 3000;

export interface Rehearsal {
  readonly jobs: ReadonlySet<string>;
  readonly starts: ReadonlyMap<string, number>;
  readonly steps: number;
  readonly isCutShort: boolean;
}

/** Plays the future on a second scheduler: nothing more comes, and every task runs to its time limit. */
export function rehearse(state: State, demands: Demands, twin: Scheduler, extra?: Demand): Rehearsal {
  const starts = new Map<string, number>();
  const pools = [...state.pools.values()];
  let steps = pools.reduce((sum, pool) => sum + pool.size, state.running.runs.size + demands.waiting.size);
  if (steps > MOST_STEPS) return { jobs: new Set(), starts, steps, isCutShort: true };

  const waiting = [...[...demands.waiting.values()].map(({ demand }) => demand), ...(extra ? [extra] : [])];
  const terms = new Map(waiting.map((demand) => [demand.job, demand]));
  const jobs = new Set(waiting.map(jobOf));
  const ends = new Heap<{ hold: Hold; atMs: number }>((a, b) => a.atMs - b.atMs);
  const live = new Set<Hold>();
  const run = (hold: Hold, atMs: number): void => {
    live.add(hold);
    if (atMs < Infinity) ends.add({ hold, atMs });
  };
  copy(state, twin, run);
  for (const demand of waiting) twin.setDemand(demand);

  for (let { nowMs } = state; steps <= MOST_STEPS && starts.size < jobs.size; steps++) {
    const { grants, evictions, done, wakeAtMs = Infinity } = twin.pass(100);
    for (const { job, holds } of grants) {
      const demand = terms.get(job) as Demand;
      if (!starts.has(jobOf(demand))) starts.set(jobOf(demand), nowMs);
      for (const hold of holds) run(hold, nowMs + (demand.timeLimitMs ?? Infinity));
      steps += holds.length;
    }
    for (const { job, holds } of evictions) {
      for (const hold of holds) run(hold, nowMs + (state.running.jobs.get(job)?.terms.gracePeriodMs ?? 0));
    }
    if (!done) continue;
    nowMs = Math.max(Math.min(ends.first?.atMs ?? Infinity, wakeAtMs), nowMs);
    if (nowMs === Infinity) break;
    twin.setTime(nowMs);
    for (let end = ends.first; end && end.atMs <= nowMs; end = ends.first) {
      ends.delete(end);
      if (live.delete(end.hold)) twin.release(end.hold);
    }
  }
  return { jobs, starts, steps, isCutShort: steps > MOST_STEPS };
}

function copy(state: State, twin: Scheduler, run: (hold: Hold, endMs: number) => void): void {
  twin.setTime(state.nowMs);
  for (const queue of state.waitingRoom.queues.values()) {
    twin.setQueue(queue.policy);
    twin.remember(queue.pastUsage(), 0);
  }
  for (const pool of state.pools.values()) {
    twin.setClusterOpen(pool.cluster, pool.open);
    for (const { spec, residents } of pool.nodes()) {
      if (spec) twin.setNode(spec);
      for (const resident of residents) if (!state.running.runs.has(resident)) twin.occupy(resident);
    }
  }
  for (const { hold, job, startedMs, endMs, isLeaving } of state.running.runs.values()) {
    twin.adopt(hold, job.terms, startedMs);
    if (isLeaving) twin.expectEnd(hold);
    run(hold, endMs);
  }
}
