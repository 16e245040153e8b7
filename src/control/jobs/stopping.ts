import type { KillReason } from "../../model/lifecycles/task.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { JobRecord } from "../../store/records.ts";
import type { World } from "../world.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import { dropTask, moveJob, moveTask } from "./moves.ts";

/** A task that is stopped for its time limit, or for being stuck, ends as Failed; any other as Killed. */
export type StopReason = KillReason | "TimeLimit" | "StuckContainer";

/** Tells a task to end. One that no cluster knows of ends here and now; any other keeps its room until its end is seen. */
export function stopTask(world: World, task: LiveTask, reason: StopReason, message?: string): void {
  if (task.record.state === "Killing") return;
  moveTask(world, task, "Kill", { reason, message });
  if (task.hold) world.scheduler.expectEnd(task.hold);
  if (task.hold || task.record.pod) {
    world.clusters.dispatch(task);
    return;
  }
  moveTask(world, task, "Killed", { reason, message });
  dropTask(world, task, world.clock.now());
  countEnded(task);
}

export function stopTasks(world: World, job: LiveJob, reason: StopReason): void {
  for (const task of [...job.tasks]) stopTask(world, task, reason);
}

/** The task will not be tried again in this attempt of its job. */
export function countEnded({ job, group, record: { state } }: LiveTask): void {
  const { ended, completed } = job.record;
  ended[state] = (ended[state] ?? 0) + 1;
  if (state === "Completed") completed[group] = (completed[group] ?? 0) + 1;
}

export function failJob(world: World, job: LiveJob, failure: NonNullable<JobRecord["failure"]>): void {
  job.record.failure = failure;
  moveJob(world, job, "Fail", failure);
  stopTasks(world, job, "JobFailed");
}

export function suspendJob(world: World, job: LiveJob, message: string, reason = "Suspended"): void {
  moveJob(world, job, "Suspend", { reason, message });
  if (job.definition.source) return;
  // An array's tasks that wait keep their place and their count of retries.
  if (job.isArray) for (const task of job.tasks) task.hold && stopTask(world, task, "Suspended");
  else stopTasks(world, job, "Suspended");
}

export function resumeJob(world: World, job: LiveJob, message: string): void {
  moveJob(
    world,
    job,
    "Resume",
    { reason: "Resumed", message },
    job.record.acceptedAtMs === undefined ? "New" : "Resuming",
  );
}

export function killJob(world: World, job: LiveJob, why: Reason): void {
  if (job.state === "Killing") return;
  moveJob(world, job, "Kill", why);
  stopTasks(world, job, "Cancelled");
}
