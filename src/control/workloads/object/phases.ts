// A submitted object is first queued and then made. Its definition has a `source` only in the second phase.

import type { Placement } from "../../../scheduler/types.ts";
import type { JobDefinition } from "../../../store/records.ts";
import { backOff } from "../../jobs/index.ts";
import {
  keepUnclaimed,
  type ObservedJob,
  type PodsDeps,
  placeholderOf,
  releaseUnclaimed,
  remainderOf,
} from "../pods/index.ts";

export function leaveQueue(deps: PodsDeps, job: ObservedJob, placements: readonly Placement[]): void {
  const { id, record, definition, spec } = job;
  const allocations = placements.flatMap(({ allocations }) => allocations);
  const cluster = allocations[0]?.cluster ?? "";
  job.settleOn(cluster);
  const namespace = definition.namespace ?? job.cluster?.executor?.objects?.namespace ?? "";
  const kind = spec.object?.kind ?? "";
  const submitted = { groups: spec.groups, gang: spec.gang };
  job.revise({ ...definition, source: { cluster, namespace, kind, key: `job/${id}`, name: record.name, submitted } });
  deps.scheduler.withdraw(id);
  deps.trackers.ofJob(job)?.adopt(job);
  const counts = spec.groups.map((_, at) => allocations.filter(({ group }) => group === at).length);
  job.update({ placeholder: { counts } });
  const placeholder = placeholderOf(job);
  keepUnclaimed(job, { allocations, key: placeholder ? remainderOf(job, placeholder).key() : "" }, true);
  job.transition("TryReserve", {
    reason: "AwaitingPods",
    message: `room is held for the pods of its ${kind} on ${cluster}`,
  });
}

/** The cluster would not take the object for now. The job backs off, and may go to another cluster. */
export function backToQueue({ scheduler, trackers }: PodsDeps, job: ObservedJob, cause: string): void {
  releaseUnclaimed(scheduler, job);
  scheduler.withdraw(job.id);
  trackers.ofJob(job)?.forget(job);
  job.revise(asSubmitted(job));
  job.forgetCluster();
  const why = backOff(job, cause);
  job.update({ cluster: undefined, placeholder: undefined, intent: undefined });
  if (job.state === "Reserving") job.transition("ReleaseAllocation", why);
}

export function asSubmitted({ definition }: Pick<ObservedJob, "definition">): JobDefinition {
  const { source, ...rest } = definition;
  return { ...rest, spec: { ...rest.spec, ...source?.submitted } };
}
