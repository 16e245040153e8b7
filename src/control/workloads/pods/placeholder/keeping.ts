// A placeholder keeps resources for pods to come. It ends as they claim it, after a timeout, or with its job.

import { formatDuration } from "../../../../model/duration.ts";
import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import { failJob, type IsDue } from "../../../jobs/index.ts";
import type { ObservedJob, Unclaimed } from "../observed-job.ts";
import { hasBegun, isLoose, type JobPlaceholder, pendingTtlMs, placeholderOf } from "./plan.ts";

/** Whether the job's placeholder has been placed. It stays so once pods have claimed it all, and across a restart. */
export function hasPlaceholder({ record }: ObservedJob): boolean {
  return record.placeholder?.heldSinceMs !== undefined;
}

export function keepUnclaimed(job: ObservedJob, unclaimed: Unclaimed, isProgress: boolean): void {
  job.unclaimed = unclaimed;
  const heldSinceMs = (isProgress ? undefined : job.record.placeholder?.heldSinceMs) ?? job.nowMs;
  job.update({ placeholder: { ...job.record.placeholder, heldSinceMs, hasLapsed: undefined } });
}

export function releaseUnclaimed(scheduler: Scheduler, job: ObservedJob): void {
  for (const allocation of job.unclaimed?.allocations ?? []) {
    // No task ran there, so nothing is to be learnt from how long it lasted.
    scheduler.expectEnd(allocation);
    scheduler.release(allocation);
  }
  job.unclaimed = undefined;
}

/** The job must wait for its turn again: at once, or if the placeholder `hasLapsed`, along with its next pods. */
export function losePlaceholder(scheduler: Scheduler, job: ObservedJob, hasLapsed: boolean): void {
  releaseUnclaimed(scheduler, job);
  job.heldFor = undefined;
  job.update({
    placeholder: { ...job.record.placeholder, heldSinceMs: undefined, hasLapsed },
    acceptedAtMs: job.nowMs,
  });
}

export function checkPlaceholder(scheduler: Scheduler, job: ObservedJob, isDue: IsDue): void {
  const placeholder = placeholderOf(job);
  const { record } = job;
  if (!placeholder || record.placeholder?.hasLapsed || job.awaitsObject || isLoose(job, placeholder)) return;
  // The time runs only once the owners can make pods.
  if (record.requeue && record.requeue.phase !== "resumed") return;
  const timeoutMs = placeholder.timeoutMs ?? pendingTtlMs(job);
  const heldSinceMs = record.placeholder?.heldSinceMs;
  if (heldSinceMs === undefined) return checkWait(scheduler, job, placeholder, timeoutMs, isDue);
  // Spark's executors come and go for as long as its driver runs.
  if ((placeholder.type === "total" && job.isPlaced) || !isDue(heldSinceMs + timeoutMs)) return;
  const message = `no pod came for its room within ${formatDuration(timeoutMs)}`;
  const [owner] = job.objects?.owners ?? [];
  if (job.source.submitted && record.lastAttempt === 0 && owner?.state === "pending") {
    return failJob(job, { reason: "NoPods", message: `${message}; is the controller of ${owner.ref.kind} running?` });
  }
  if (job.unclaimed?.allocations.length) job.note("RoomLapsed", { reason: "RoomLapsed", message });
  losePlaceholder(scheduler, job, true);
}

function checkWait(
  scheduler: Scheduler,
  job: ObservedJob,
  placeholder: JobPlaceholder,
  timeoutMs: number,
  isDue: IsDue,
): void {
  const onTimeout = placeholder.type === "members" ? placeholder.onTimeout : undefined;
  const isRunning = hasBegun(job, placeholder);
  if (!(onTimeout || isRunning) || !isDue((job.record.acceptedAtMs ?? 0) + timeoutMs)) return;
  // A job whose pods run should not wait for ever for a placeholder for others.
  if (isRunning) return losePlaceholder(scheduler, job, true);
  const cause = scheduler.explain(job.id)?.message ?? job.obstacle?.message ?? job.record.message;
  const message = `it could not start whole within ${formatDuration(timeoutMs)} (${cause})`;
  if (onTimeout === "fail") return failJob(job, { reason: "GangTimeout", message });
  job.update({ loose: true });
  job.note("Loosened", { reason: "GangTimeout", message: `${message}, so its pods may start one by one` });
}
