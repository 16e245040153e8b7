import { parseDuration } from "../../model/duration.ts";
import { sparesOwn } from "../../model/preemption.ts";
import type { Terms } from "../../scheduler/types.ts";
import type { LiveJob } from "./live-job.ts";

/** Owners whose pods are not meant to end. */
const SERVICES = new Set(["ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"]);
/** Kubernetes' default. The pod's own decides; this is only for estimates. */
const POD_GRACE_MS = 30_000;

export function termsOf(job: LiveJob): Terms {
  const { id, name, owner, queue, arrival, createdAtMs } = job.record;
  const { priority, timeLimit, groups } = job.spec;
  const { source } = job.definition;
  return {
    job: id,
    name,
    user: owner,
    queue,
    priority,
    sparesOwn: sparesOwn(owner, job.spec),
    arrival,
    sinceMs: createdAtMs,
    timeLimitMs: timeLimit === undefined ? undefined : parseDuration(timeLimit),
    endless: job.definition.swarm !== undefined || SERVICES.has(source?.kind ?? ""),
    gracePeriodMs: source ? POD_GRACE_MS : job.gracePeriodMs,
    minimums: job.isArray ? undefined : groups.map((_, at) => job.minimum(at)),
    isElastic: job.isElastic,
  };
}
