import { getHeapStatistics } from "node:v8";
import type { JobLimits } from "../control/index.ts";
import { bytesIn } from "../model/schemas/file-config.ts";
import type { UserLimitsConfig } from "../model/schemas/user-limits.ts";

/** A plain job that waits takes about 3.3 KiB, so one user's fill at most three fifths of the heap. */
const HEAP_FOR_A_JOB = 5.5 * 1024;
const MOST_JOBS = 250_000;
/** Large jobs take about their size. */
const SHARE_OF_HEAP = 1 / 3;

/** The defaults follow the heap, since a number that is safe on a small server would be too low for a large one. */
export function jobLimitsOf({ liveJobs, liveSize, storedSize }: UserLimitsConfig): JobLimits {
  const heapBytes = getHeapStatistics().heap_size_limit;
  return {
    liveJobs: liveJobs ?? Math.min(Math.floor(heapBytes / HEAP_FOR_A_JOB), MOST_JOBS),
    liveBytes: liveSize === undefined ? Math.floor(heapBytes * SHARE_OF_HEAP) : bytesIn(liveSize),
    storedBytes: bytesIn(storedSize),
  };
}
