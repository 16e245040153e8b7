import { getHeapStatistics } from "node:v8";
import type { JobLimits } from "../control/index.ts";
import { bytesIn } from "../model/schemas/file-config.ts";
import type { UserLimitsConfig } from "../model/schemas/user-limits.ts";

/** One user's live jobs leave most of the heap to the others', and to the requests that are under way. */
const SHARE_OF_HEAP = 1 / 3;

export function jobLimitsOf({ liveJobs, liveSize, storedSize }: UserLimitsConfig): JobLimits {
  const share = Math.floor(getHeapStatistics().heap_size_limit * SHARE_OF_HEAP);
  return { liveJobs, liveBytes: liveSize === undefined ? share : bytesIn(liveSize), storedBytes: bytesIn(storedSize) };
}
