// The transitions that act on a job's tasks too.

import type { KillReason } from "../../model/lifecycles/task.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Failure } from "../../store/records.ts";
import type { Jobs } from "./jobs.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import type { StopReason } from "./live-task.ts";

const STOPS_TO_A_TURN = 500;
const GRADUAL_STOPS = ["Cancelled", "JobFailed", "ScaledDown", "Suspended"] as const satisfies KillReason[];

export function queued({ record }: LiveJob): Reason {
  return { reason: "Queued", message: `in queue ${record.queue}` };
}

export function runJob(
  job: LiveJob,
  why: Reason = { reason: "Started", message: `running on ${job.record.cluster}` },
): void {
  job.update({ startedAtMs: job.record.startedAtMs ?? job.nowMs });
  job.transition("Run", why);
  startUnlessWaiting(job.tasksIn("Allocated"));
}

/** The tasks of a group with `dependsOn` are left for their workload to start, when their turn comes. */
export function startUnlessWaiting(tasks: readonly LiveTask[]): void {
  for (const task of tasks) if (!task.job.group(task.group).dependsOn) task.start();
}

/** An array that is ending or suspended stops so many tasks now, and the rest in the next turns. */
export function stopTasks(job: LiveJob, reason: StopReason): void {
  const stopping = job.isArray ? GRADUAL_STOPS.find((each) => each === reason) : undefined;
  const tasks: LiveTask[] = [];
  for (const task of job.tasks) {
    if (task.state === "Killing" || (reason === "Suspended" && outlastsSuspension(task))) continue;
    // A standby may have succeeded by now. Its workload stops it, if need be, once that is known.
    if (task.record.standbyOn !== undefined) continue;
    if (tasks.push(task) > STOPS_TO_A_TURN && stopping) break;
  }
  const isPartial = stopping !== undefined && tasks.length > STOPS_TO_A_TURN;
  job.update({ stopping: isPartial ? stopping : undefined });
  for (const task of isPartial ? tasks.slice(0, -1) : tasks) task.stop(reason);
}

/** Goes on with `stopTasks`, and says whether that had any task left. */
export function stopMore(job: LiveJob): boolean {
  const { stopping } = job.record;
  if (stopping) stopTasks(job, stopping);
  return job.record.stopping !== undefined;
}

/** A foreign pod is its owner's to take away. An array's waiting tasks keep their place and their count of retries. */
function outlastsSuspension({ job, record, allocation }: LiveTask): boolean {
  return record.pod !== undefined || (job.isArray && !allocation);
}

export function failJob(job: LiveJob, failure: Failure): void {
  job.update({ failure });
  job.transition("Fail", failure);
  stopTasks(job, "JobFailed");
}

export function killJob(job: LiveJob, why: Reason): void {
  if (job.state === "Killing") return;
  job.transition("Kill", why);
  stopTasks(job, "Cancelled");
}

export function suspendJob(job: LiveJob, message: string, reason = "Suspended"): void {
  job.transition("Suspend", { reason, message });
  stopTasks(job, "Suspended");
}

export function resumeJob(job: LiveJob, message: string): void {
  job.transition("Resume", { reason: "Resumed", message }, job.record.acceptedAtMs === undefined ? "New" : "Resuming");
}

export function releaseHold(job: LiveJob, user: string): void {
  job.update({ heldBy: undefined });
  // The time on hold does not count towards a gang's timeout.
  if (job.state === "Accepted") job.update({ acceptedAtMs: Math.max(job.nowMs, job.record.acceptedAtMs ?? 0) });
  job.recordEvent("Released", { message: `by ${user}` });
}

/** Begins a new attempt of a gang, none of whose tasks is left. */
export function startOver(job: LiveJob, attempt: number): void {
  const none = job.record.made.map(() => 0);
  job.update({ attempt, made: none, completed: none, ended: {}, outOfTurn: undefined, failure: undefined });
  job.update({
    rendezvous: undefined,
    attemptStartedAtMs: undefined,
    loose: undefined,
    isOutOfTime: undefined,
    heardDeadlineMs: undefined,
  });
}

export function isReachable({ cluster, node, record }: LiveTask): boolean {
  return cluster?.state === "Running" && (record.node === undefined || (!!node && !node.description.unreachable));
}

/** Ends a task with no word from its executor. Its job must be ending, or make its own tasks. */
export function abandonTask(task: LiveTask, message = "it could not be reached, and was given up by force"): void {
  task.transition("Fail", { reason: "Lost", message });
  task.drop();
  task.countEnded();
}

/** Abandons the task, and has it stopped if it turns up again. */
export function giveUpOn(jobs: Jobs, task: LiveTask, why: string): void {
  jobs.dispatcher.stopStray(task.cluster?.connection, task.record.id);
  abandonTask(task, why);
}
