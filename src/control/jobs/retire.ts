import { ObservedJob } from "../workloads/pods/observed-job.ts";
import type { World } from "../world.ts";
import { collectLater } from "./collection.ts";
import { noticeEnd } from "./dependencies.ts";
import { erase } from "./erase.ts";
import type { LiveJob } from "./live-job.ts";

/** The job has reached a final state: those that waited for it are told, and it leaves memory. */
export function retire(world: World, job: LiveJob): void {
  const { record } = job;
  record.finishedAtMs = world.clock.now();
  for (const dependent of world.jobs.dependentsOf(job.id)) noticeEnd(world, dependent, record);
  world.jobs.remove(job);
  world.scheduler.forget(job.id);
  if (job instanceof ObservedJob) world.clusters.link(job.source.cluster)?.workloads.forget(job);
  if (record.deleteWhenDone) erase(world, record);
  else collectLater(world, job);
  world.queues.removeDrained(record.queue);
}
