// An observed job is idle while it waits to see whether its pods or its owners have more to say.
import type { World } from "../../world.ts";
import type { ObservedJob } from "./observed-job.ts";

/** Gives the time since which the job has been idle. If it was not idle, it is from now on. */
export function idleSince(world: World, job: ObservedJob): number {
  if (job.record.idleSinceMs === undefined) {
    job.record.idleSinceMs = world.clock.now();
    world.jobs.save(job);
  }
  return job.record.idleSinceMs;
}

export function endIdling(world: World, job: ObservedJob): void {
  if (job.record.idleSinceMs === undefined) return;
  job.record.idleSinceMs = undefined;
  world.jobs.save(job);
}
