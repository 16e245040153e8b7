// A controller counts a pod that someone else deletes as a failure. So a job that must give up its pods has its owners
// suspended, waits in its queue for a placeholder, and has them resumed once it holds that.

import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import type { Reason } from "../../../../scheduler/types.ts";
import { backOff, type IsDue, type LiveTask } from "../../../jobs/index.ts";
import type { ObservedJob } from "../observed-job.ts";
import { hasPlaceholder, losePlaceholder } from "../placeholder/keeping.ts";
import { countsToResume } from "../placeholder/owners.ts";
import { placeholderOf, remainderOf } from "../placeholder/plan.ts";

/** How long a controller has to take the pods of its suspended object away. Then Muster deletes them. */
const CONTROLLER_MS = 10_000;

/** Whether the job could not go on without these pods, or would have none left. */
export function isVital(job: ObservedJob, victims: readonly LiveTask[]): boolean {
  const placed = job.tasksIn("Allocated", "Bound");
  const lost = victims.filter(({ state }) => state !== "Killing");
  return lost.length > 0 && (lost.length >= placed.length || lost.some((task) => !job.pods.get(task)?.isExpendable));
}

/** Returns false, and does nothing, unless all of the job's owners can be suspended. */
export function requeueOwners(
  scheduler: Scheduler,
  job: ObservedJob,
  why: Reason & { readonly reason: "Preempted" | "GangRestart" },
): boolean {
  const owners = job.objects?.activeOwners ?? [];
  const isSteered = job.record.intent !== undefined || job.state === "Suspended";
  if (owners.length === 0 || owners.some((owner) => !owner.canBePreempted) || isSteered || !job.accepts("Resume"))
    return false;
  const counts = job.record.requeue?.counts ?? countsToResume(job);
  losePlaceholder(scheduler, job, false);
  job.update({ requeue: { phase: "suspending", counts }, attemptStartedAtMs: undefined, brokenSinceMs: undefined });
  job.transition("Resume", why);
  for (const task of [...job.tasks]) task.stop(why.reason, why.message);
  return true;
}

/** Whether the job's owners are suspended, or about to be, only until its turn comes. */
export function awaitsTurn({ record: { requeue } }: ObservedJob): boolean {
  return requeue?.phase === "suspending" || requeue?.phase === "waiting";
}

/** Whether the pods are for now their controller's to delete. */
export function leavesPodsToOwners({ record: { requeue } }: ObservedJob): boolean {
  return requeue?.phase === "suspending" || requeue?.podsUntilMs !== undefined;
}

/** The cluster has made the change that the phase called for. */
export function noteRequeueChange(job: ObservedJob): void {
  const { requeue } = job.record;
  if (requeue?.phase === "suspending") {
    job.update({ requeue: { ...requeue, phase: "waiting", podsUntilMs: job.nowMs + CONTROLLER_MS } });
  } else if (requeue?.phase === "resuming") {
    job.update({ requeue: { ...requeue, phase: "resumed" } });
  }
}

/** The cluster would not resume the job's owners for now. */
export function waitAgain(scheduler: Scheduler, job: ObservedJob, cause: string): void {
  const { requeue } = job.record;
  losePlaceholder(scheduler, job, false);
  job.update({ requeue: requeue && { ...requeue, phase: "waiting" }, ...backOff(job, cause) });
}

export function stepRequeue(scheduler: Scheduler, job: ObservedJob, isDue: IsDue): void {
  const { requeue } = job.record;
  if (!requeue) return;
  const owners = job.objects?.activeOwners ?? [];
  const placeholder = placeholderOf(job);
  const isSuspended = owners.every(({ state }) => state === "suspended");
  if (job.isEnding || owners.length === 0) return endRequeue(scheduler, job);
  if (requeue.phase === "resumed") {
    const isClaimed = !placeholder || remainderOf(job, placeholder).key() === "";
    if (isClaimed || isSuspended || job.record.placeholder?.hasLapsed) endRequeue(scheduler, job);
  } else if (requeue.phase === "waiting") {
    // Someone has resumed an owner out of turn. Its pods wait as any others do.
    if (!isSuspended) return endRequeue(scheduler, job);
    const hasPods = job.tasksIn("Killing").length > 0;
    if (requeue.podsUntilMs !== undefined && (!hasPods || isDue(requeue.podsUntilMs))) {
      job.update({ requeue: { ...requeue, podsUntilMs: undefined } });
      deletePods(job);
    }
    // An autoscaler adds nodes only for pods that exist.
    const needsPods = job.cluster?.executor?.autoscaling && scheduler.explain(job.id)?.lacksNodes;
    if (!hasPods && job.record.notBeforeMs === undefined && (hasPlaceholder(job) || !placeholder || needsPods)) {
      job.update({ requeue: { phase: "resuming", counts: requeue.counts } });
    }
  }
}

export function endRequeue(scheduler: Scheduler, job: ObservedJob): void {
  if (!job.record.requeue) return;
  const wereLeft = leavesPodsToOwners(job);
  job.update({ requeue: undefined });
  losePlaceholder(scheduler, job, true);
  if (wereLeft) deletePods(job);
}

function deletePods(job: ObservedJob): void {
  for (const task of job.tasksIn("Killing")) task.dispatch();
}
