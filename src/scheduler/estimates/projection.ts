import { forEachInSteps, type Steps } from "../../runtime/steps.ts";
import { type SchedulerSnapshot, STEPS_PER_PASS } from "../explain/snapshot.ts";
import type { RunningTask } from "../running/run.ts";
import { Heap } from "../structures/heap.ts";
import type { Allocation, Demand, Eviction, JobTerms, NodeAllocation } from "../types.ts";
import type { Lengths } from "./lengths.ts";

/** A projection stops after the work of placing about this many tasks. */
const MOST_STEPS = 50_000;
/** Releasing a task is this part of a step. */
const STEPS_PER_RELEASE = 1 / 4;

export interface Start {
  readonly atMs: number;
  readonly allocations: readonly Allocation[];
}

export interface Projection {
  readonly starts: ReadonlyMap<string, Start>;
  /** The elastic gangs that end before they can grow. */
  readonly neverGrow: ReadonlySet<string>;
  /** If the projection was cut short, the time that it had come to. Otherwise a job without a start never starts. */
  readonly cutAtMs: number | undefined;
}

interface End {
  readonly allocation: NodeAllocation;
  readonly atMs: number;
}

/** Plays the future on a snapshot until these jobs have started. Nothing more comes, and tasks have these lengths. */
export function* project(snapshot: SchedulerSnapshot, lengths: Lengths, jobs: ReadonlySet<string>): Steps<Projection> {
  const { scheduler, state } = snapshot;
  const { runs, idle } = state.running;
  const starts = new Map<string, Start>();
  const neverGrow = new Set<string>();
  const ends = new Heap<End>((a, b) => a.atMs - b.atMs);
  const noteEnd = (allocation: NodeAllocation): void => {
    const atMs = lengths.endOf(runs.get(allocation) as RunningTask, state.nowMs);
    if (atMs < Infinity) ends.add({ allocation, atMs });
  };
  const release = ({ allocation }: End): void => {
    const run = runs.get(allocation);
    if (!run) return;
    // What an elastic gang still asks for ends with it.
    if (run.job.terms.isElastic && !run.isLeaving) {
      scheduler.withdraw(run.job.id);
      neverGrow.add(run.job.id);
    }
    scheduler.release(run.allocation);
    steps += STEPS_PER_RELEASE;
  };
  state.running.markOverdue(state.nowMs).forEach(({ node }) => void state.report({ type: "taskRetimed", node }));
  yield* forEachInSteps(runs.keys(), noteEnd);

  let steps = 0;
  while (starts.size < jobs.size) {
    if (++steps > MOST_STEPS) return { starts, neverGrow, cutAtMs: state.nowMs };
    yield;
    const { placements, evictions, displacements, done, wakeAtMs = Infinity } = scheduler.pass(STEPS_PER_PASS);
    for (const { allocations } of placements) {
      const { id } = (runs.get(allocations[0] as Allocation) as RunningTask).job;
      if (jobs.has(id) && !starts.has(id)) starts.set(id, { atMs: state.nowMs, allocations });
      allocations.forEach(noteEnd);
    }
    for (const [at, eviction] of evictions.entries()) {
      const { terms } = (runs.get(eviction.allocations[0] as Allocation) as RunningTask).job;
      eviction.allocations.forEach(noteEnd);
      if (!eviction.whole && terms.minimums) continue;
      const requeued = again(terms, eviction, `${steps}.${at}`);
      for (const taker of idle.gaveWay.get(eviction.job) ?? []) idle.noteGaveWay(requeued.job, taker);
      scheduler.setDemand(requeued);
    }
    for (const { allocation } of displacements) noteEnd(allocation);
    const placed = placements.reduce((sum, { allocations }) => sum + allocations.length, 0);
    steps += done ? placed : Math.max(placed, STEPS_PER_PASS);
    if (!done || starts.size === jobs.size) continue;
    const nextMs = Math.min(ends.first?.atMs ?? Infinity, wakeAtMs);
    if (nextMs === Infinity) break;
    scheduler.setTime(nextMs);
    yield* forEachInSteps(takeDue(ends, state.nowMs), release);
  }
  return { starts, neverGrow, cutAtMs: undefined };
}

function* takeDue(ends: Heap<End>, nowMs: number): Generator<End> {
  for (let end = ends.first; end && end.atMs <= nowMs; end = ends.first) {
    ends.delete(end);
    yield end;
  }
}

/** Makes the demand with which victims are requeued. They keep their age, so they are ahead of most that wait. */
function again(terms: JobTerms, { job, allocations, whole }: Eviction, serial: string): Demand {
  const counts = new Map<Allocation["shape"], number>();
  for (const { shape } of allocations) counts.set(shape, (counts.get(shape) ?? 0) + 1);
  const groups = [...counts].map(([shape, waiting]) => ({ shape, waiting, together: whole ? waiting : 0 }));
  const minimums = whole ? groups.map(({ together }) => together) : undefined;
  const clusters = [(allocations[0] as Allocation).cluster];
  return { ...terms, job: `${job} ${serial}`, partOf: undefined, isElastic: false, minimums, clusters, groups };
}
