import { formatDuration } from "../../model/duration.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { LiveJob } from "./live-job.ts";

const SETBACK = { firstMs: 1000, longestMs: 60_000 };

/** A cluster would not take the job's tasks. The job requests nothing for a while, and then tries other clusters first. */
export function backOff(job: LiveJob, cause: string): Reason {
  const setbacks = job.record.setbacks + 1;
  const waitMs = backoffMs(SETBACK, setbacks);
  job.update({ setbacks, notBeforeMs: job.nowMs + waitMs });
  noteRefusal(job);
  const message = `${job.record.cluster}: ${cause}; trying again after ${formatDuration(waitMs)}`;
  return { reason: "ClusterRefused", message };
}

/** Puts the job's cluster last among those that it may use. */
export function noteRefusal(job: LiveJob): void {
  const { refusedBy = [], cluster = "" } = job.record;
  job.update({ refusedBy: [...refusedBy.filter((name) => name !== cluster), cluster] });
}
