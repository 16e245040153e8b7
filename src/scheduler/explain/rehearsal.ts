import { jobOf, type Run } from "../running.ts";
import { Heap } from "../structures/heap.ts";
import type { Demand, Eviction, Hold, Terms } from "../types.ts";
import { MOST_STEPS, STEPS_PER_PASS, sizeOf, type Twin } from "./twin.ts";

export interface Rehearsal {
  readonly jobs: ReadonlySet<string>;
  readonly starts: ReadonlyMap<string, number>;
  /** Elastic gangs that end before there is room for them to grow. */
  readonly stunted: ReadonlySet<string>;
  readonly steps: number;
  readonly isCutShort: boolean;
}

/** Plays the future on a twin: nothing more comes, and every task runs to its time limit. */
export function rehearse(twin: Twin): Rehearsal {
  const { scheduler, state, demands } = twin;
  const { runs } = state.running;
  const starts = new Map<string, number>();
  const stunted = new Set<string>();
  const jobs = new Set([...demands.waiting.values()].map(({ demand }) => jobOf(demand)));
  const ends = new Heap<{ hold: Hold; atMs: number }>((a, b) => a.atMs - b.atMs);
  const noteEnd = (hold: Hold): void => {
    const atMs = (runs.get(hold) as Run).endMs;
    if (atMs < Infinity) ends.add({ hold, atMs });
  };
  for (const { hold } of runs.values()) noteEnd(hold);

  let steps = sizeOf(twin);
  for (; steps <= MOST_STEPS && starts.size < jobs.size; steps++) {
    const { grants, evictions, done, wakeAtMs = Infinity } = scheduler.pass(STEPS_PER_PASS);
    for (const { holds } of grants) {
      const { id } = (runs.get(holds[0] as Hold) as Run).job;
      if (jobs.has(id) && !starts.has(id)) starts.set(id, state.nowMs);
      holds.forEach(noteEnd);
      steps += holds.length;
    }
    for (const [at, eviction] of evictions.entries()) {
      const { terms } = (runs.get(eviction.holds[0] as Hold) as Run).job;
      eviction.holds.forEach(noteEnd);
      if (eviction.whole || !terms.minimums) scheduler.setDemand(again(terms, eviction, `${steps}.${at}`));
    }
    if (!done) continue;
    const nextMs = Math.min(ends.first?.atMs ?? Infinity, wakeAtMs);
    if (nextMs === Infinity) break;
    scheduler.setTime(nextMs);
    for (let end = ends.first; end && end.atMs <= state.nowMs; end = ends.first) {
      ends.delete(end);
      const run = runs.get(end.hold);
      if (!run) continue;
      // What an elastic gang still asks for ends with it.
      if (run.job.terms.isElastic && !run.isLeaving) {
        scheduler.withdraw(run.job.id);
        stunted.add(run.job.id);
      }
      scheduler.release(end.hold);
    }
  }
  return { jobs, starts, stunted, steps, isCutShort: steps > MOST_STEPS };
}

/** Victims keep their age, so they are ahead of most that wait. */
function again(terms: Terms, { job, holds, whole }: Eviction, serial: string): Demand {
  const counts = new Map<Hold["shape"], number>();
  for (const { shape } of holds) counts.set(shape, (counts.get(shape) ?? 0) + 1);
  const groups = [...counts].map(([shape, waiting]) => ({ shape, waiting, together: whole ? waiting : 0 }));
  const minimums = whole ? groups.map(({ together }) => together) : undefined;
  const clusters = [(holds[0] as Hold).cluster];
  return { ...terms, job: `${job} ${serial}`, partOf: undefined, isElastic: false, minimums, clusters, groups };
}
