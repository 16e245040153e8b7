import { formatDuration, parseDuration } from "../../model/duration.ts";
import type { World } from "../world.ts";
import { type LiveJob, taskName } from "./live-job.ts";
import { moveJob } from "./moves.ts";
import { failJob, stopTask } from "./stopping.ts";

const SOFT_GANG_TIMEOUT = "15m";
export const PENDING_TTL = "5m";

/** Whether a time has come. If it has not, the job is looked at again when it does. */
export type IsDue = (atMs: number) => boolean;

export function checkGangTimeout(world: World, job: LiveJob, isDue: IsDue): void {
  const { record, spec } = job;
  const timeout = spec.gangTimeout ?? (spec.gang === "soft" ? SOFT_GANG_TIMEOUT : undefined);
  if (timeout === undefined || record.loose || !isDue((record.acceptedAtMs ?? 0) + parseDuration(timeout))) return;
  const cause = world.scheduler.explain(job.id)?.message ?? record.message;
  const message = `it could not start whole within ${timeout} (${cause})`;
  if (spec.gang === "hard") {
    failJob(world, job, { reason: "GangTimeout", message });
  } else {
    record.loose = true;
    moveJob(world, job, "Resume", { reason: "GangTimeout", message: `${message}, so its tasks may start one by one` });
  }
}

/** Unless it `isForAll`, each task has the limit to itself. */
export function checkTimeLimit(world: World, job: LiveJob, isDue: IsDue, isForAll = !job.isArray): void {
  // A limit in a backup may have been raised since.
  if (job.spec.timeLimit === undefined || job.record.restored) return;
  const limitMs = parseDuration(job.spec.timeLimit);
  const isOver = (startedAtMs: number | undefined): boolean =>
    startedAtMs !== undefined && isDue(startedAtMs + limitMs);
  const message = `it ran past its time limit of ${formatDuration(limitMs)}`;
  if (isForAll && !isOver(job.record.attemptStartedAtMs)) return;
  for (const task of job.tasks) {
    const { state, startedAtMs } = task.record;
    if (state === "Bound" && (isForAll || isOver(startedAtMs))) stopTask(world, task, "TimeLimit", message);
  }
  if (isForAll) failJob(world, job, { reason: "TimeLimit", message });
}

export function checkStuckTasks(world: World, job: LiveJob, isDue: IsDue): void {
  const { pendingTtl = PENDING_TTL } = job.spec;
  for (const task of job.tasks) {
    const { state, stuckSinceMs, reason, message } = task.record;
    if (state !== "Bound" || stuckSinceMs === undefined || !isDue(stuckSinceMs + parseDuration(pendingTtl))) continue;
    const why = `it did not start within ${pendingTtl}: ${reason}: ${message}`;
    stopTask(world, task, "StuckContainer", why);
    failJob(world, job, { reason: "StuckContainer", message: `${taskName(task.record)}: ${why}` });
  }
}
