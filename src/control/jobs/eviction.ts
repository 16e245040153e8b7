import type { Eviction, Hold } from "../../scheduler/types.ts";
import { ObservedJob } from "../workloads/pods/observed-job.ts";
import { notePreemption } from "../workloads/pods/preemption.ts";
import type { World } from "../world.ts";
import { refOf } from "./live-job.ts";
import { accepts, moveJob } from "./moves.ts";
import { stopTask } from "./stopping.ts";

const CAUSES = {
  priority: "which has a higher priority",
  reclaim: "whose queue is taking back its min",
  share: "whose queue has less than its share",
} as const;

/** Stops the victims, with their grace period. They are requeued as they end, and spend no retry. */
export function evict(world: World, { job: id, holds, whole, by, cause }: Eviction): void {
  const job = world.jobs.get(id);
  if (!job) throw new Error(`tasks of ${id} were evicted, and it is not a live job`);
  const message = `preempted by ${world.jobs.get(by)?.record.name} (${by}), ${CAUSES[cause]}`;
  job.record.displaced = message;
  if (job instanceof ObservedJob) notePreemption(world, job, whole);
  // A gang that is being prepared has no work to lose, and its tasks are stopped only all together.
  const restarts =
    (whole || job.state === "Reserving") &&
    !job.definition.source &&
    job.state !== "Suspended" &&
    accepts(job, "Resume");
  if (restarts) moveJob(world, job, "Resume", { reason: "Preempted", message });
  const tasks = restarts ? [...job.tasks] : holds.flatMap((hold) => world.jobs.byHold.get(hold) ?? []);
  for (const task of tasks) stopTask(world, task, "Preempted", message);
}

export function isShielded(world: World, hold: Hold): boolean {
  const task = world.jobs.byHold.get(hold);
  return (task && world.clusters.link(hold.cluster)?.executor?.isShielded?.(refOf(task.record).id)) ?? false;
}
