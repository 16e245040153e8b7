import { MusterError } from "../../../../model/errors.ts";
import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import type { PlannedChange } from "../../../jobs/index.ts";
import type { ObservedJob } from "../observed-job.ts";
import { endRequeue } from "./requeue.ts";

/** To suspend or resume, Muster only tells the object. Its controller takes the pods away, and makes new ones. */
export function planSteering(scheduler: Scheduler, job: ObservedJob, intent: "suspend" | "resume"): PlannedChange {
  const { record, source, objects } = job;
  const owners = objects?.owners ?? [];
  if (!job.awaitsObject && (owners.length === 0 || owners.some(({ canSuspend }) => !canSuspend))) {
    const cannot = `job ${record.name} cannot be ${intent === "suspend" ? "suspended" : "resumed"}`;
    const isUnread = record.objects && source.name && !objects;
    if (isUnread) throw new MusterError("Unavailable", `${cannot}: ${source.cluster} has not been read yet`);
    const why = `Muster does not make its pods; change the ${source.kind} in namespace ${source.namespace}`;
    throw new MusterError("Unsupported", `${cannot}: ${why}`);
  }
  return () => {
    endRequeue(scheduler, job);
    job.update({ intent, attemptStartedAtMs: undefined });
  };
}
