import { formatDuration, parseDuration } from "../../model/duration.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import type { JobRecord, TaskRecord } from "../../store/records.ts";
import type { IsDue } from "./hooks.ts";
import type { LiveJob } from "./live-job.ts";
import { taskName } from "./live-task.ts";
import { failJob } from "./transitions.ts";

const SOFT_GANG_TIMEOUT = "15m";
export const PENDING_TTL = "5m";

export function checkGangTimeout(scheduler: Scheduler, job: LiveJob, isDue: IsDue): void {
  const { record, spec } = job;
  const timeout = spec.gangTimeout ?? (spec.gang === "soft" ? SOFT_GANG_TIMEOUT : undefined);
  if (record.heldBy !== undefined) return;
  if (timeout === undefined || record.loose || !isDue((record.acceptedAtMs ?? 0) + parseDuration(timeout))) return;
  const cause = scheduler.explain(job.id)?.message ?? record.message;
  const message = `it could not start whole within ${timeout} (${cause})`;
  if (spec.gang === "hard") {
    failJob(job, { reason: "GangTimeout", message });
  } else {
    job.update({ loose: true });
    job.transition("Resume", { reason: "GangTimeout", message: `${message}, so its tasks may start one by one` });
  }
}

/** With `isForAll` the limit counts from the job's first task. Otherwise each task has the limit to itself. */
export function checkTimeLimit(job: LiveJob, isDue: IsDue, isForAll = !job.isArray): void {
  // A limit in a backup may have been raised since.
  if (job.spec.timeLimit === undefined || job.record.restored) return;
  const whyOver = (record: JobRecord | TaskRecord, startedAtMs: number | undefined): string | undefined => {
    const limitMs = job.timeLimitMs(record);
    const isOver = limitMs !== undefined && startedAtMs !== undefined && isDue(startedAtMs + limitMs);
    return isOver ? `it ran past its time limit of ${formatDuration(limitMs)}` : undefined;
  };
  const forAll = isForAll ? whyOver(job.record, job.record.attemptStartedAtMs) : undefined;
  if (isForAll && !forAll) return;
  for (const task of job.tasks) {
    const message = task.state === "Bound" && (forAll ?? whyOver(task.record, task.record.startedAtMs));
    if (message) task.stop("TimeLimit", message);
  }
  if (forAll) failJob(job, { reason: "TimeLimit", message: forAll });
}

export function checkStuckTasks(job: LiveJob, isDue: IsDue): void {
  const { pendingTtl = PENDING_TTL } = job.spec;
  for (const task of job.tasks) {
    const { state, stuckSinceMs, reason, message } = task.record;
    if (state !== "Bound" || stuckSinceMs === undefined || !isDue(stuckSinceMs + parseDuration(pendingTtl))) continue;
    const why = `it did not start within ${pendingTtl}: ${reason}: ${message}`;
    task.stop("StuckContainer", why);
    failJob(job, { reason: "StuckContainer", message: `${taskName(task.record)}: ${why}` });
  }
}
