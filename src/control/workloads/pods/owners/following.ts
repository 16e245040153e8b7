// A job follows the objects that make its pods. They decide how it ends, and whether it is suspended.

import type { Owner } from "../../../../executors/pods.ts";
import { failJob, type IsDue, killJob, resumeJob, runJob, suspendJob } from "../../../jobs/index.ts";
import { idleSince, type ObservedJob } from "../observed-job.ts";
import type { PodTracker } from "../pod-tracker.ts";

/** Pods and their owners come by different watches. The pods have this long to catch up with what an owner says. */
const POD_LAG_MS = 2000;

/** An owner that is deleted without its pods has no more say. They stay the job's, and so its queue's, until they end. */
export function releaseOrphans({ objects, pods, tasks }: ObservedJob): void {
  if (!objects || tasks.size === 0 || objects.resumableOwners.length > 0) return;
  const hasOrphans = [...pods.values()].some(({ owningJob }) => !owningJob.isFollowed);
  for (const { ref, state, orphansPods } of objects.owners) {
    const isUndecided = state !== "succeeded" && state !== "failed" && state !== "stopped";
    if (isUndecided && (orphansPods || (hasOrphans && objects.gone.has(ref.uid)))) objects.seen.delete(ref.uid);
  }
}

/** Returns whether the job's step ends here. */
export function followOwners(tracker: PodTracker, job: ObservedJob, isDue: IsDue): boolean {
  const { objects } = job;
  const active = objects?.resumableOwners ?? [];
  const hasWaited = (): boolean => isDue(idleSince(job) + POD_LAG_MS);
  if (active.length === 0) {
    // A bind that is under way may still succeed, so its pod's resources cannot be released until it has been answered.
    const isBinding = job.tasksIn("Allocated").length > 0;
    if (job.tasks.size === 0 || (hasWaited() && !isBinding)) end(tracker, job, objects?.owners ?? []);
    return true;
  }
  if (job.record.requeue && job.record.requeue.phase !== "resumed") return false;
  if (followSuspension(job, active)) return true;
  // An owner says that it runs as soon as it has made pods, so it is believed only if none is there to place.
  const isUnplaced = job.state === "Accepted" || job.state === "Reserving";
  const runsElsewhere = isUnplaced && job.tasks.size === 0 && active.some(({ state }) => state === "running");
  if (!runsElsewhere) job.update({ idleSinceMs: undefined });
  if (!runsElsewhere || !hasWaited()) return false;
  job.update({ idleSinceMs: undefined, attemptStartedAtMs: job.record.attemptStartedAtMs ?? job.nowMs });
  runJob(job);
  return true;
}

function followSuspension(job: ObservedJob, active: readonly Owner[]): boolean {
  const { record } = job;
  const isSuspended = active.every(({ state }) => state === "suspended");
  if (record.intent !== undefined) {
    if (job.operation?.name !== record.intent || !job.operation.isDone) return job.state === "Suspended";
    job.operation = undefined;
    job.update({ intent: undefined });
  }
  if (isSuspended === (job.state === "Suspended")) return isSuspended;
  const its = `its ${job.source.kind}`;
  if (!isSuspended) {
    resumeJob(job, `${its} is not suspended`);
  } else if (job.accepts("Suspend")) {
    job.update({ attemptStartedAtMs: undefined });
    suspendJob(job, `${its} is suspended`);
  }
  return true;
}

function end(tracker: PodTracker, job: ObservedJob, owners: readonly Owner[]): void {
  tracker.leavePods(job);
  const failed = owners.find(({ state }) => state === "failed");
  const cutShort = owners.find(({ state }) => state !== "succeeded");
  if (failed) {
    const { ref, rawStatus, reason = "", message } = failed;
    const { failure } = job.record;
    const detail = [message, failure?.message].filter(Boolean).join("; ").slice(0, 1024);
    failJob(job, {
      reason: /^[A-Za-z]{1,63}$/.test(reason) ? reason : "OwnerFailed",
      message: `its ${ref.kind} says ${rawStatus}${detail && `: ${detail}`}`,
      exitCode: failure?.exitCode,
    });
  } else if (cutShort?.state === "stopped") {
    killJob(job, { reason: "OwnerStopped", message: `its ${cutShort.ref.kind} says ${cutShort.rawStatus}` });
  } else if (cutShort) {
    killJob(job, { reason: "OwnerDeleted", message: `its ${cutShort.ref.kind} was deleted or stopped` });
  } else {
    job.update({ failure: undefined });
    if (job.record.lastAttempt === 0) job.update({ startedAtMs: job.record.startedAtMs ?? job.nowMs });
    job.transition("OwnerCompleted");
  }
}
