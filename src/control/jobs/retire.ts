import { parseDuration } from "../../model/duration.ts";
import type { JobRecord } from "../../store/records.ts";
import { ttlOf } from "../observed/forming.ts";
import { ObservedJob } from "../observed/observed-job.ts";
import type { World } from "../world.ts";
import { noticeEnd } from "./dependencies.ts";
import type { LiveJob } from "./live-job.ts";

const TTL = "10m";
const TTL_AFTER_FAILURE = "24h";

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

function collectLater(world: World, job: LiveJob): void {
  const { record, spec } = job;
  const { objects } = record;
  const asked = job instanceof ObservedJob ? ttlOf(world, job) : spec.ttl;
  // What others made is deleted only if a TTL asks for that.
  if (job instanceof ObservedJob && !job.source.submitted && objects && asked)
    record.clustersUsed = [job.source.cluster];
  const ttl = asked ?? (record.state === "Failed" ? TTL_AFTER_FAILURE : TTL);
  for (const cluster of record.clustersUsed) {
    // Processes leave only their logs, which stay.
    if (!spec.volumes && world.clusters.catalog.capabilities(cluster).includes("processes")) continue;
    world.cleanups.add({
      cluster,
      job: record.id,
      action: "collect",
      dueAtMs: world.clock.now() + parseDuration(ttl),
      objects,
    });
  }
}

/** Deletes a job that has ended. What clusters have of it is found by its id, so a namesake is never touched. */
export function erase(world: World, { id, name, clustersUsed, objects }: JobRecord): void {
  world.ledger.changes.jobs.set(id, undefined);
  world.ledger.record({ kind: "Job", name, job: id, event: "Deleted" });
  for (const cluster of clustersUsed) world.cleanups.add({ cluster, job: id, action: "purge", dueAtMs: 0, objects });
}
