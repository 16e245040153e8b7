import type { Finished, Moment } from "./replay.ts";

/** Without a floor, a job of one second that waits a minute would outweigh all the others. */
const SHORTEST_RUN_MS = 10_000;

export interface Waits {
  readonly jobs: number;
  readonly meanWaitSeconds: number;
  readonly maxWaitSeconds: number;
  readonly meanBoundedSlowdown: number;
}

export function waitsOf(finished: readonly Finished[]): Waits {
  const mean = (of: (job: Finished) => number): number =>
    finished.reduce((sum, job) => sum + of(job), 0) / finished.length;
  return {
    jobs: finished.length,
    meanWaitSeconds: mean(({ waitMs }) => waitMs) / 1000,
    maxWaitSeconds: finished.reduce((longest, job) => Math.max(longest, job.longestWaitMs), 0) / 1000,
    meanBoundedSlowdown: mean(({ waitMs, runMs }) => Math.max(1, (waitMs + runMs) / Math.max(runMs, SHORTEST_RUN_MS))),
  };
}

export function spanMsOf(moments: readonly Moment[]): number {
  return (moments.at(-1)?.atMs ?? 0) - (moments[0]?.atMs ?? 0);
}

/** Cuts the time from the first arrival to the last end into equal slices, and gives a measure's mean and peak in each. */
export function slices(
  moments: readonly Moment[],
  measure: "utilization" | "waitingJobs",
  count: number,
): { mean: number; peak: number }[] {
  const cut = Array.from({ length: count }, () => ({ mean: 0, peak: 0 }));
  const [firstMs, spanMs] = [moments[0]?.atMs ?? 0, spanMsOf(moments)];
  const position = ({ atMs }: Moment): number => ((atMs - firstMs) / spanMs) * count;
  moments.forEach((moment, at) => {
    const [from, to] = [position(moment), position(moments[at + 1] ?? moment)];
    for (let index = Math.floor(from); index < to && from < to; index++) {
      const slice = cut[index] as (typeof cut)[number];
      slice.mean += moment[measure] * (Math.min(to, index + 1) - Math.max(from, index));
      slice.peak = Math.max(slice.peak, moment[measure]);
    }
  });
  return cut;
}

export function utilizationOf(moments: readonly Moment[]): number {
  return Math.min(slices(moments, "utilization", 1)[0]?.mean ?? 0, 1);
}

export function groupBy<Key>(finished: readonly Finished[], keyOf: (job: Finished) => Key): Map<Key, Finished[]> {
  const groups = new Map<Key, Finished[]>();
  for (const job of finished) groups.get(keyOf(job))?.push(job) ?? groups.set(keyOf(job), [job]);
  return groups;
}
