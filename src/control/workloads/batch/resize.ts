import { type LiveJob, stopTasks } from "../../jobs/index.ts";

/** An elastic job that has started has a new size. Growing takes nothing more; shrinking stops the highest indexes. */
export function followResize(job: LiveJob): void {
  const { record } = job;
  // A copy, since the list of peers is remembered for each.
  job.update({ rendezvous: record.rendezvous && { ...record.rendezvous } });
  const made = record.made.map((count, at) => Math.min(count, job.group(at).replicas));
  if (made.every((count, at) => count === record.made[at])) return;
  job.update({ made, regrowAttempt: record.lastAttempt + 1 });
  for (const task of [...job.tasks]) {
    const { replicas } = job.group(task.group);
    if (task.record.index >= replicas) task.stop("ScaledDown", `its group was scaled to ${replicas}`);
  }
  const isShort = job.spec.groups.some((_, at) => !job.isWhole(at));
  const isUnderWay = job.state === "Reserving" || (job.state === "Running" && !record.loose);
  if (!isShort || !isUnderWay || !job.accepts("Resume")) return;
  job.transition("Resume", { reason: "GangRestart", message: "scaling left it below its minReplicas" });
  stopTasks(job, "GangRestart");
}
