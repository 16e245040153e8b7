// A job follows the objects that make its pods. They decide how it ends, and whether it is suspended.

import type { Owner } from "../../../../executors/pods.ts";
import type { IsDue } from "../../../jobs/deadlines.ts";
import { accepts, moveJob } from "../../../jobs/moves.ts";
import { failJob, killJob, resumeJob, suspendJob } from "../../../jobs/stopping.ts";
import type { World } from "../../../world.ts";
import { run } from "../../batch/starting.ts";
import { endIdling, idleSince } from "../idling.ts";
import type { ObservedJob } from "../observed-job.ts";

/** Pods and their owners come by different watches. This is how long the pods have to catch up with what it says. */
const POD_LAG_MS = 2000;

/** Says whether that was all there is to do for the job. */
export function followOwners(world: World, job: ObservedJob, isDue: IsDue): boolean {
  const { record, objects } = job;
  // One that was stopped for an earlier job still has the mark of that.
  const active = (objects?.owners ?? []).filter(
    ({ ref, isDormant, state }) => !objects?.gone.has(ref.uid) && (!isDormant || state === "suspended"),
  );
  const hasWaited = (): boolean => isDue(idleSince(world, job) + POD_LAG_MS);
  if (active.length === 0) {
    // A bind that is under way may still succeed, so its pod's resources cannot be released until it has been answered.
    const isBinding = job.tasksIn("Allocated").length > 0;
    if (job.tasks.size === 0 || (hasWaited() && !isBinding)) end(world, job, objects?.owners ?? []);
    return true;
  }
  if (followSuspension(world, job, active)) return true;
  // An owner says that it runs as soon as it has made pods, so it is believed only if none is there to place.
  const isUnplaced = job.state === "Accepted" || job.state === "Reserving";
  const runsElsewhere = isUnplaced && job.tasks.size === 0 && active.some(({ state }) => state === "running");
  if (!runsElsewhere) endIdling(world, job);
  if (!runsElsewhere || !hasWaited()) return false;
  endIdling(world, job);
  record.attemptStartedAtMs ??= world.clock.now();
  run(world, job);
  return true;
}

function followSuspension(world: World, job: ObservedJob, active: readonly Owner[]): boolean {
  const { record } = job;
  const isSuspended = active.every(({ state }) => state === "suspended");
  const isDone = record.intent === "suspend" ? isSuspended : !active.some(({ state }) => state === "suspended");
  if (record.intent !== undefined) {
    if (!isDone || job.errand?.name !== record.intent || !job.errand.isDone) return job.state === "Suspended";
    record.intent = job.errand = undefined;
    world.jobs.save(job);
  }
  if (isSuspended === (job.state === "Suspended")) return isSuspended;
  const its = `its ${job.source.kind}`;
  if (!isSuspended) {
    resumeJob(world, job, `${its} is not suspended`);
  } else if (accepts(job, "Suspend")) {
    record.attemptStartedAtMs = undefined;
    suspendJob(world, job, `${its} is suspended`);
  }
  return true;
}

function end(world: World, job: ObservedJob, owners: readonly Owner[]): void {
  world.clusters.link(job.source.cluster)?.workloads.leavePods(job);
  const failed = owners.find(({ state }) => state === "failed");
  const cutShort = owners.find(({ state }) => state !== "succeeded");
  if (failed) {
    const { ref, rawStatus, reason = "", message } = failed;
    const { failure } = job.record;
    const detail = [message, failure?.message].filter(Boolean).join("; ").slice(0, 1024);
    failJob(world, job, {
      reason: /^[A-Za-z]{1,63}$/.test(reason) ? reason : "OwnerFailed",
      message: `its ${ref.kind} says ${rawStatus}${detail && `: ${detail}`}`,
      exitCode: failure?.exitCode,
    });
  } else if (cutShort) {
    killJob(world, job, { reason: "OwnerDeleted", message: `its ${cutShort.ref.kind} was deleted or stopped` });
  } else {
    job.record.failure = undefined;
    if (job.record.lastAttempt === 0) job.record.startedAtMs ??= world.clock.now();
    moveJob(world, job, "OwnerCompleted");
  }
}
