// Handles the tasks of a backup that have ended since in an unknown way.

import type { LiveTask } from "../jobs/index.ts";

export const RESTORED = "Restored";

/** Ends a task's record as neither a success nor a failure. */
export function discard(task: LiveTask): void {
  const why = { reason: RESTORED, message: "what became of it after the backup is not known" };
  if (task.state !== "Killing") task.transition("Kill", why);
  task.transition("Killed", why);
  // How long it ran is not known either, so it is left out of the usage report.
  task.update({ boundAtMs: undefined });
  task.drop();
}

/** Puts a new attempt, with an id that cannot have been used, in the task's place. */
export function renew(task: LiveTask): void {
  const { job, group, record } = task;
  const isWanted = !job.workload.makesOwnTasks && (job.isArray || record.state !== "Killing");
  const isCancelled = job.isArray && record.reason === "Cancelled";
  discard(task);
  if (isCancelled) return task.countEnded();
  if (!isWanted) return;
  const attempt = Math.max(record.attempt + 1, job.record.attemptFloor ?? 0);
  const { index, retriesSpent } = record;
  job.makeTask(group, { index, attempt, state: "New", retriesSpent }).transition("Init");
}
