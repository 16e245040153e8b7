// What a person can do to a job that exists. Each change is checked first and made after, so that the same checks say
// what is allowed. Asking for the state that the job is in already changes nothing.

import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import type { JobEvent } from "../../model/lifecycles/job.ts";
import type { KillRequest } from "../../model/schemas/job-change.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import {
  abandonTask,
  giveUpOn,
  isReachable,
  type Jobs,
  killJob,
  type LiveJob,
  type PlannedChange,
  resumeJob,
  suspendJob,
  taskName,
} from "../jobs/index.ts";
import type { Restore } from "../restore/index.ts";

export function planCancel(jobs: Jobs, actor: Actor, stored: StoredJob, force: boolean): PlannedChange {
  if (stored.record.state === "Killed") return undefined;
  const job = liveFor(jobs, stored, "Kill", "cancelled");
  if (job.state === "Killing" && !force) return undefined;
  return () => {
    killJob(job, { reason: "Cancelled", message: `cancelled by ${actor.user}` });
    if (!force) return;
    for (const task of [...job.tasks]) if (!isReachable(task)) abandonTask(task);
    job.update({ saving: undefined });
    job.workload.forced?.(job);
  };
}

export function planSuspend(jobs: Jobs, actor: Actor, stored: StoredJob): PlannedChange {
  if (stored.record.state === "Suspended") return undefined;
  const job = liveFor(jobs, stored, "Suspend", "suspended");
  const steer = job.workload.planSteering?.(job, "suspend");
  return () => {
    steer?.();
    suspendJob(job, `suspended by ${actor.user}`);
  };
}

export function planResume(
  { jobs, catalog, restore }: { jobs: Jobs; catalog: Catalog; restore: Restore },
  actor: Actor,
  stored: StoredJob,
): PlannedChange {
  const { id, name, state, restored } = stored.record;
  const held = restored && jobs.get(id);
  if (held) {
    checkMayDrive(catalog, actor, held);
    restore.checkMayRelease(held);
    return () => held.workload.released?.(held, `resumed by ${actor.user}`);
  }
  if (state !== "Suspended") throw new MusterError("Conflict", `job ${name} is ${state}, not Suspended`);
  const job = liveFor(jobs, stored, "Resume", "resumed");
  job.workload.refuse?.(job, "resumed");
  checkMayDrive(catalog, actor, job);
  const steer = job.workload.planSteering?.(job, "resume");
  return () => {
    steer?.();
    resumeJob(job, `resumed by ${actor.user}`);
  };
}

/** Kills one task, which counts as its failure. `force` gives up on a swarm's member that cannot be reached. */
export function kill(jobs: Jobs, actor: Actor, job: StoredJob, request: KillRequest): void {
  const { task: name, attempt, force = false } = request;
  const { record } = job;
  const workload = jobs.workloads.of(job);
  workload.refuseTask?.(job, name);
  if (force && !workload.makesOwnTasks) {
    const message = "force is for a swarm's member; to give up on a job's tasks, use cancel --force";
    throw new MusterError("Unsupported", message);
  }
  const running = [...(jobs.get(record.id)?.tasks ?? [])].filter((task) =>
    force ? task.allocation : ["Bound", "Killing"].includes(task.record.state),
  );
  const task = running.find((each) => taskName(each.record) === name);
  if (attempt !== undefined && task?.record.attempt !== attempt) {
    throw new MusterError("Conflict", `job ${record.name} is not running attempt ${attempt} of ${quote(name)}`);
  }
  if (task && force && !isReachable(task)) {
    return giveUpOn(jobs, task, `it could not be reached, and ${actor.user} gave it up`);
  }
  if (task) return task.stop("Requested", `killed by ${actor.user}`);
  const names = running.map((each) => taskName(each.record));
  const hint = suggest(name, names) || `; it is ${record.state}`;
  throw (
    workload.whyNoTask?.(job, name) ??
    new MusterError("Conflict", `job ${record.name} has no running task ${quote(name)}${hint}`)
  );
}

function liveFor(jobs: Jobs, { record }: StoredJob, event: JobEvent, participle: string): LiveJob {
  const job = jobs.get(record.id);
  if (job?.accepts(event)) return job;
  throw new MusterError("Conflict", `job ${record.name} is ${record.state}, and cannot be ${participle}`);
}
