// What a person's actions mean for a job whose pods something else makes.

import { MusterError } from "../../../../model/errors.ts";
import type { ObservedJob } from "../observed-job.ts";

/** Muster only tells the object. Its controller takes the pods away, and makes new ones. */
export function askOwners(job: ObservedJob, intent: "suspend" | "resume"): void {
  const { record, source, objects } = job;
  const owners = objects?.owners ?? [];
  if (!job.awaitsObject && (owners.length === 0 || owners.some(({ canSuspend }) => !canSuspend))) {
    const refuse = (code: "Unsupported" | "Unavailable", why: string): MusterError =>
      new MusterError(code, `job ${record.name} cannot be ${intent === "suspend" ? "suspended" : "resumed"}: ${why}`);
    if (record.objects && source.name && !objects)
      throw refuse("Unavailable", `${source.cluster} has not been read yet`);
    throw refuse(
      "Unsupported",
      `Muster does not make its pods; change the ${source.kind} in namespace ${source.namespace}`,
    );
  }
  job.update({ intent, attemptStartedAtMs: undefined });
}
