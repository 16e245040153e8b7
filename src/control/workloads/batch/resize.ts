import type { LiveJob } from "../../jobs/live-job.ts";
import { accepts, moveJob } from "../../jobs/moves.ts";
import { stopTask, stopTasks } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";

/** An elastic job that has started has a new size. Growing takes nothing more; shrinking stops the highest indexes. */
export function followResize(world: World, job: LiveJob): void {
  const { record } = job;
  // A copy, since the list of peers is remembered for each.
  record.rendezvous &&= { ...record.rendezvous };
  const made = record.made.map((count, at) => Math.min(count, job.group(at).replicas));
  if (made.every((count, at) => count === record.made[at])) return;
  record.made = made;
  record.regrowAttempt = record.lastAttempt + 1;
  for (const task of [...job.tasks]) {
    const { replicas } = job.group(task.group);
    if (task.record.index >= replicas) stopTask(world, task, "ScaledDown", `its group was scaled to ${replicas}`);
  }
  const isShort = job.spec.groups.some((_, at) => {
    const running = [...job.tasks].filter(({ group, record }) => group === at && record.state === "Bound");
    return running.length + (record.completed[at] ?? 0) < job.minimum(at);
  });
  const isUnderWay = job.state === "Reserving" || (job.state === "Running" && !record.loose);
  if (!isShort || !isUnderWay || !accepts(job, "Resume")) return;
  moveJob(world, job, "Resume", { reason: "GangRestart", message: "scaling left it below its minReplicas" });
  stopTasks(world, job, "GangRestart");
}
