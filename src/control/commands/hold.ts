// A held job starts no more tasks, and those that have a node go on. Its state stays as it is.

import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { type Jobs, type LiveJob, type PlannedChange, releaseHold } from "../jobs/index.ts";

export function planHold(jobs: Jobs, actor: Actor, stored: StoredJob): PlannedChange {
  const job = requireLive(jobs, stored, "held");
  const { widerGang, hasPendingPods } = job.workload;
  if (widerGang || hasPendingPods) {
    const why = widerGang ? "starts together with other parties" : "has pods that Muster does not make";
    throw new MusterError("Unsupported", `job ${job.record.name} ${why}, and cannot be held; suspend it`);
  }
  if (job.record.heldBy !== undefined) return undefined;
  return () => {
    job.update({ heldBy: actor.user });
    job.recordEvent("Held", { message: `by ${actor.user}` });
  };
}

export function planRelease(
  { jobs, catalog }: { jobs: Jobs; catalog: Catalog },
  actor: Actor,
  stored: StoredJob,
): PlannedChange {
  const job = requireLive(jobs, stored, "released");
  if (job.record.heldBy === undefined) return undefined;
  checkMayDrive(catalog, actor, job);
  return () => releaseHold(job, actor.user);
}

function requireLive(jobs: Jobs, { record }: StoredJob, participle: string): LiveJob {
  const job = jobs.get(record.id);
  if (job && !isEndingState(job.state)) return job;
  throw new MusterError("Conflict", `job ${record.name} is ${record.state}, and cannot be ${participle}`);
}
