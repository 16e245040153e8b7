// What a person's actions mean for a job whose pods something else makes.
import { MusterError } from "../../../../model/errors.ts";
import type { LiveJob } from "../../../jobs/live-job.ts";
import type { World } from "../../../world.ts";
import { ObservedJob } from "../observed-job.ts";

/** Muster only tells the object. Its controller takes the pods away, and makes new ones. */
export function askOwners(job: LiveJob, intent: "suspend" | "resume"): void {
  if (!(job instanceof ObservedJob)) return;
  const { record, source, objects } = job;
  const owners = objects?.owners ?? [];
  if (!job.isUnborn && (owners.length === 0 || owners.some(({ canSuspend }) => !canSuspend))) {
    const refuse = (code: "Unsupported" | "Unavailable", why: string): MusterError =>
      new MusterError(code, `job ${record.name} cannot be ${intent === "suspend" ? "suspended" : "resumed"}: ${why}`);
    if (record.objects && source.name && !objects)
      throw refuse("Unavailable", `${source.cluster} has not been read yet`);
    throw refuse(
      "Unsupported",
      `Muster does not make its pods; change the ${source.kind} in namespace ${source.namespace}`,
    );
  }
  record.intent = intent;
  record.attemptStartedAtMs = undefined;
}

/** The job is cancelled by force, so it does not wait to stop objects that cannot be reached. */
export function giveUpOnOwners(world: World, job: LiveJob): void {
  if (job instanceof ObservedJob && !world.clusters.link(job.source.cluster)?.executor) job.record.leavesObjects = true;
  world.jobs.save(job);
}
