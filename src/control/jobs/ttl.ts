// Decides when to remove what an ended job leaves on its clusters, such as pods and volumes.

import { parseDuration } from "../../model/duration.ts";
import { madeVolumes } from "../../model/schemas/volume.ts";
import { list } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Catalog, Cleanups } from "../clusters/index.ts";
import type { LiveJob } from "./live-job.ts";

const TTL = "10m";
const TTL_AFTER_FAILURE = "24h";

export function collectLater(cleanups: Cleanups, catalog: Catalog, job: LiveJob, ttl = job.spec.ttl): void {
  const { record, spec } = job;
  const { id, objects, volumesOf = id, retriedBy } = record;
  const dueAtMs = job.nowMs + parseDuration(ttl ?? defaultTtl(job));
  const home = madeVolumes(spec).length > 0 ? record.cluster : undefined;
  // After a restore, a job's retry may be found running before the job is known to have ended.
  if (home !== undefined && retriedBy === undefined) collectVolumesLater(cleanups, job, home);
  for (const cluster of record.clustersUsed) {
    // Processes leave only their logs, which stay.
    if (!spec.volumes && catalog.capabilities(cluster).includes("processes")) continue;
    if (cluster !== home || volumesOf !== id) cleanups.add({ action: "collect", dueAtMs, cluster, job: id, objects });
  }
}

/** The job's `ttl` counts from now. The pods of the job that made the volumes go with them. */
export function collectVolumesLater(cleanups: Cleanups, job: StoredJob, cluster: string): void {
  const { id, name, attempt, state, volumesOf = id } = job.record;
  const { spec } = job.definition;
  const { ttl = defaultTtl(job) } = spec;
  const message = `removed ${list(madeVolumes(spec))} from ${cluster}, after its ttl of ${ttl}`;
  const event = { name, job: id, attempt, event: "VolumesRemoved", state, reason: "Ttl", message };
  const dueAtMs = cleanups.dueIn(parseDuration(ttl));
  cleanups.add({ action: "collect", dueAtMs, cluster, job: volumesOf, event: { kind: "Job", ...event } });
}

function defaultTtl({ record: { state }, definition: { spec } }: StoredJob): string {
  const mayBeRetried = state === "Failed" || (state !== "Completed" && madeVolumes(spec).length > 0);
  return mayBeRetried ? TTL_AFTER_FAILURE : TTL;
}
