// Records what is learnt about a task after its binding: that it waits, has started, or has ended.

import type { TaskEnd } from "../../executors/contract.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { FailedTask, Failure } from "../../store/records.ts";
import { shapesOn } from "./demand.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import { FAILING_STOPS, taskName } from "./live-task.ts";

/** Nothing waits for this news, so it may share a later turn. */
export const UNHURRIED_MS = 100;

export function noteStart(task: LiveTask, atMs: number): void {
  const { record, job } = task;
  if (record.startedAtMs !== undefined) return;
  task.update({ startedAtMs: atMs, stuckSinceMs: undefined }, UNHURRIED_MS);
  job.update({ attemptStartedAtMs: job.record.attemptStartedAtMs ?? atMs }, UNHURRIED_MS);
  if (task.state === "Bound") task.update({ reason: undefined, message: undefined }, UNHURRIED_MS);
}

export function noteWaiting(task: LiveTask, { reason, message, stuck }: Reason & { stuck: boolean }): void {
  const { state, startedAtMs, stuckSinceMs } = task.record;
  // A kubelet goes back and forth between pulling and failing to, so only a start clears being stuck.
  if (state !== "Bound" || startedAtMs !== undefined || (!stuck && stuckSinceMs)) return;
  task.update({ reason, message, stuckSinceMs: stuckSinceMs ?? (stuck ? task.job.nowMs : undefined) }, UNHURRIED_MS);
}

/** Records how a task ended, releases its allocation, and lets its workload decide what follows. */
export function endTask(task: LiveTask, end: TaskEnd, atMs = task.job.nowMs): void {
  const { exitCode, logSize, isSilent, rawStatus = task.record.rawStatus } = end;
  task.update({ exitCode, logSize, isSilent, rawStatus });
  task.job.workload.taskEnding?.(task, end, atMs);
  moveToFinal(task, end, atMs);
  task.drop(atMs);
  task.job.workload.taskEnded?.(task, end);
}

export function moveToFinal(task: LiveTask, end: TaskEnd, atMs = task.job.nowMs): void {
  const { exitCode, reason, message, logSize, usage } = end;
  const { record } = task;
  if (usage) task.measure(usage, atMs);
  if (record.state !== "Killing" && (reason === "Evicted" || reason === "Deferred"))
    task.transition("Kill", { reason, message });
  if (record.state === "Killing") {
    const isFailure = FAILING_STOPS.some((each) => each === record.reason);
    task.transition(isFailure ? "Fail" : "Killed", record);
  } else if (record.state === "Bound" && reason === undefined && exitCode === 0) {
    task.transition("Complete", logSize === undefined ? {} : { reason: "OutputLost", message });
  } else if (record.state === "Allocated" && reason === "Refused") {
    task.transition("Rejected", { reason, message });
  } else {
    task.transition("Fail", whyFailed(end));
  }
}

export function whyFailed({ exitCode, reason, message }: TaskEnd): Partial<Reason> {
  return {
    reason: reason === undefined || reason === "Refused" ? "Error" : reason,
    message: message ?? (exitCode === undefined ? undefined : `exited with code ${exitCode}`),
  };
}

/** Names the task as the one that failed first. Unless it has ended the attempt, an earlier one of that attempt stays. */
export function noteFailedTask(
  { job, record }: LiveTask,
  decisive?: Partial<Pick<FailedTask, "atMs" | "triesBefore">>,
): void {
  const { failedTask, attempt: jobAttempt } = job.record;
  if (failedTask?.jobAttempt === jobAttempt && !decisive) return;
  const { attempt, node, exitCode, reason, finishedAtMs: atMs = job.nowMs } = record;
  const isNodeFault = reason === "NodeFault" || undefined;
  job.update({
    failedTask: { name: taskName(record), attempt, jobAttempt, node, exitCode, atMs, isNodeFault, ...decisive },
  });
}

export function failureOf({ record }: LiveTask): Failure {
  const { reason = "Error", message = reason, exitCode } = record;
  return {
    reason: reason === "Error" || reason === "Requested" ? "TaskFailed" : reason,
    message: `${taskName(record)}: ${message}`,
    // A task that was told to stop may well exit 0, which would make its job's failure look like success.
    exitCode: exitCode || undefined,
  };
}

/** After a reconnection, ends the tasks that the cluster has lost, and asks again for what the others wait for. */
export function resumeTasks(job: LiveJob, reported: ReadonlySet<string>): void {
  for (const task of [...job.tasks]) {
    const { allocation, record, group } = task;
    if (!allocation) continue;
    if (record.startedAtMs !== undefined && !reported.has(record.id)) {
      endTask(task, { reason: "Lost", message: `${job.record.cluster} no longer has it` });
      continue;
    }
    task.chargeOn(allocation.node, shapesOn(job, job.cluster)[group] ?? allocation.shape);
    task.dispatch();
  }
}
