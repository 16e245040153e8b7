import type { JobRecord } from "../../store/records.ts";
import type { World } from "../world.ts";
import { noticeEnd } from "./dependencies.ts";
import type { LiveJob } from "./live-job.ts";

/** The job has reached a final state: those that waited for it are told, and it leaves memory. */
export function retire(world: World, job: LiveJob): void {
  const { record } = job;
  record.finishedAtMs = world.clock.now();
  for (const dependent of world.jobs.dependentsOf(job.id)) noticeEnd(world, dependent, record);
  world.jobs.remove(job);
  if (record.deleteWhenDone) erase(world, record);
  world.queues.removeDrained(record.queue);
}

/** Deletes a job that has ended. What clusters have of it is found by its id, so a namesake is never touched. */
export function erase(world: World, { id, name, clustersUsed }: JobRecord): void {
  world.ledger.changes.jobs.set(id, undefined);
  world.ledger.record({ kind: "Job", name, job: id, event: "Deleted" });
  for (const cluster of clustersUsed) world.cleanups.add({ cluster, job: id, action: "purge", dueAtMs: 0 });
}
