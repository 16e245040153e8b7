// A job whose spec holds an object waits as any other does. Once it has room it is an observed job, with that room spare.
import type { Grant } from "../../../scheduler/types.ts";
import type { JobDefinition } from "../../../store/records.ts";
import { backOff } from "../../jobs/backoff.ts";
import { LiveJob } from "../../jobs/live-job.ts";
import { moveJob } from "../../jobs/moves.ts";
import type { World } from "../../world.ts";
import { ObservedJob } from "../pods/observed-job.ts";
import { keepSpare, releaseSpare } from "../pods/placeholders/keeping.ts";
import { remainderOf, roomOf } from "../pods/placeholders/plan.ts";

/** All of the job's grants from one pass. */
export function beginObject(world: World, queued: LiveJob, grants: readonly Grant[]): void {
  const { id, record, definition, spec } = queued;
  const holds = grants.flatMap((grant) => grant.holds);
  const cluster = holds[0]?.cluster ?? "";
  const link = world.clusters.link(cluster);
  const namespace = definition.namespace ?? link?.executor?.objects?.namespace ?? "";
  const kind = spec.object?.kind ?? "";
  const submitted = { groups: spec.groups, gang: spec.gang };
  const source = { cluster, namespace, kind, key: `job/${id}`, name: record.name, submitted };
  const job = new ObservedJob({ record, definition: { ...definition, source } });
  world.scheduler.withdraw(id);
  world.jobs.replace(queued, job);
  link?.workloads.adopt(job);

  record.cluster = cluster;
  if (!record.clustersUsed.includes(cluster)) record.clustersUsed.push(cluster);
  record.room = { counts: spec.groups.map((_, at) => holds.filter(({ group }) => group === at).length) };
  const room = roomOf(world, job);
  keepSpare(world, job, holds, room ? remainderOf(world, job, room).key() : "", true);
  const why = { reason: "AwaitingPods", message: `room is held for the pods of its ${kind} on ${cluster}` };
  moveJob(world, job, "TryReserve", why);
}

/** The cluster would not take the object for now. The job backs off, and may go to another. */
export function backToQueue(world: World, job: ObservedJob, cause: string): void {
  const { record } = job;
  const queued = new LiveJob({ record, definition: asSubmitted(job.definition) });
  releaseSpare(world, job);
  world.scheduler.withdraw(job.id);
  world.clusters.link(job.source.cluster)?.workloads.forget(job);
  world.jobs.replace(job, queued);
  const why = backOff(world, queued, cause);
  record.cluster = record.room = record.intent = undefined;
  if (record.state === "Reserving") moveJob(world, queued, "ReleaseAllocation", why);
  else world.jobs.save(queued);
}

/** Without what a run has added to it. */
export function asSubmitted(definition: JobDefinition): JobDefinition {
  const { source, spec } = definition;
  return source?.submitted ? { ...definition, source: undefined, spec: { ...spec, ...source.submitted } } : definition;
}
