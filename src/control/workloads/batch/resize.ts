import { type LiveJob, stopTasks } from "../../jobs/index.ts";

/** Resizes an elastic job that has started. Growing needs no step; shrinking stops the highest indexes. */
export function followResize(job: LiveJob): void {
  const { record } = job;
  // The list of peers is cached for each rendezvous object, so a copy has it worked out anew.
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
