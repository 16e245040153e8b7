import type { RunningJob, RunningTask } from "../running/run.ts";
import type { RunHistory } from "../running/run-history.ts";
import type { JobTerms, Shape } from "../types.ts";

/** How long an estimate takes tasks to run. A length or an end that is not known is infinite. */
export interface Lengths {
  /** This is for sums over many waiting tasks. */
  ofWaiting(terms: JobTerms, shape: Shape): number;
  endOf(run: RunningTask, nowMs: number): number;
}

export const TO_THE_LIMIT: Lengths = {
  ofWaiting: ({ timeLimitMs = Infinity }) => timeLimitMs,
  endOf: ({ endMs }) => endMs,
};

/** Takes tasks to run as long as those like them have. */
export function likelyLengths(history: RunHistory): Lengths {
  // The tasks of a gang end together, and the many of an array that start together are worked out once.
  const last = new WeakMap<RunningJob, { readonly startedMs: number; readonly endMs: number }>();
  return {
    ofWaiting: (terms, shape) => history.meanMs(terms, shape),
    endOf({ job, allocation, startedMs, endMs: latestMs, isLeaving }, nowMs) {
      if (isLeaving) return latestMs;
      const known = last.get(job);
      if (known && (known.startedMs === startedMs || job.terms.minimums)) return known.endMs;
      const endMs = startedMs + history.likelyMs(job.terms, allocation.shape, nowMs - startedMs);
      last.set(job, { startedMs, endMs });
      return endMs;
    },
  };
}
