import { parseDuration } from "../../model/duration.ts";
import { madeVolumes } from "../../model/schemas/volume.ts";
import { list } from "../../model/wording.ts";
import type { CleanupRecord } from "../../store/records.ts";
import { ttlOf } from "../observed/forming.ts";
import { ObservedJob } from "../observed/observed-job.ts";
import type { World } from "../world.ts";
import { noticeEnd } from "./dependencies.ts";
import { erase } from "./erase.ts";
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
  const mayBeRetried = record.state === "Failed" || (record.state !== "Completed" && madeVolumes(spec).length > 0);
  const ttl = asked ?? (mayBeRetried ? TTL_AFTER_FAILURE : TTL);
  const collect = { action: "collect", dueAtMs: world.clock.now() + parseDuration(ttl) } as const;
  const { id, volumesOf, cluster: home = "" } = record;
  if (volumesOf !== undefined)
    world.cleanups.add({ ...collect, cluster: home, job: volumesOf, event: removalOfVolumes(job, ttl) });
  for (const cluster of record.clustersUsed) {
    // Processes leave only their logs, which stay.
    if (!spec.volumes && world.clusters.catalog.capabilities(cluster).includes("processes")) continue;
    const event = cluster === home && volumesOf === undefined ? removalOfVolumes(job, ttl) : undefined;
    world.cleanups.add({ ...collect, cluster, job: id, objects, event });
  }
}

function removalOfVolumes({ record, spec }: LiveJob, ttl: string): CleanupRecord["event"] {
  const { id, name, attempt, state, cluster } = record;
  const volumes = madeVolumes(spec);
  const message = `removed ${list(volumes)} from ${cluster}, ${ttl} after the job ended`;
  return volumes.length > 0
    ? { kind: "Job", name, job: id, attempt, event: "VolumesRemoved", state, reason: "Ttl", message }
    : undefined;
}
