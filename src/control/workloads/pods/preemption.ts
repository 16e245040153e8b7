import type { World } from "../../world.ts";
import type { ObservedJob } from "./observed-job.ts";
import { hasRoom, loseRoom } from "./placeholders/keeping.ts";

/** Its pods are deleted and its owner goes on, so the pods that replace them wait for their turn as the same job. */
export function notePreemption(world: World, job: ObservedJob, whole: boolean): void {
  const { record } = job;
  if (whole) record.attemptStartedAtMs = undefined;
  // If it has had pods, their replacements will ask. A PodGroup's first pods are not made until it has asked.
  if (hasRoom(job)) loseRoom(world, job, record.lastAttempt > 0);
}
