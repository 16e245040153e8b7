import type { TaskEnd } from "../../../executors/contract.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import type { JobRecord } from "../../../store/records.ts";
import { backOff } from "../../jobs/backoff.ts";
import { placeOf } from "../../jobs/launcher-variables.ts";
import { type LiveJob, type LiveTask, taskName } from "../../jobs/live-job.ts";
import { dropTask, makeTask, moveJob, moveTask, noteJob } from "../../jobs/moves.ts";
import { countEnded, failJob, stopTasks } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";

const RETRY = { firstMs: 1000, longestMs: 5 * 60_000 };

/** Ends that are no fault of the task's, and so spend no retry. */
const INTERRUPTIONS = new Set(["Preempted", "Evicted", "Suspended", "Deferred"]);

/** Records how a task ended, frees its room, and decides what that means for its job. */
export function endTask(world: World, task: LiveTask, end: TaskEnd, atMs: number): void {
  task.record.exitCode = end.exitCode;
  task.record.logSize = end.logSize;
  task.record.rawStatus = end.rawStatus ?? task.record.rawStatus;
  moveToFinal(world, task, end);
  dropTask(world, task, atMs);
  const { job, record } = task;
  // A swarm sees to its members itself.
  if (job.definition.swarm) return;
  const isUnderWay = job.state === "Running" || job.state === "Reserving";
  const isPaused = job.isArray && (job.state === "Suspended" || job.state === "Resuming");
  if (record.state === "Completed") job.record.setbacks = 0;
  if (record.state === "Completed" || record.reason === "ScaledDown" || !(isUnderWay || isPaused)) {
    countEnded(task);
  } else if (end.reason === "Refused" && isUnderWay) {
    countEnded(task);
    failJob(world, job, { ...failureOf(task), reason: "CannotStart" });
  } else if (job.isArray || canSpare(task)) {
    replaceTask(world, task);
    if (record.reason === "Deferred") leaveIfUnstarted(world, job);
  } else {
    countEnded(task);
    restartGang(world, task);
  }
}

/** Gives up on a task that cannot be reached. Its job must be ending, or be a swarm's. */
export function abandonTask(
  world: World,
  task: LiveTask,
  message = "it could not be reached, and was given up by force",
): void {
  moveTask(world, task, "Fail", { reason: "Lost", message });
  dropTask(world, task, world.clock.now());
  countEnded(task);
}

export function moveToFinal(world: World, task: LiveTask, { exitCode, reason, message, logSize }: TaskEnd): void {
  const { record } = task;
  if (record.state !== "Killing" && (reason === "Evicted" || reason === "Deferred"))
    moveTask(world, task, "Kill", { reason, message });
  if (record.state === "Killing") {
    const isFailure = record.reason === "TimeLimit" || record.reason === "StuckContainer";
    moveTask(world, task, isFailure ? "Fail" : "Killed", record);
  } else if (record.state === "Bound" && reason === undefined && exitCode === 0) {
    moveTask(world, task, "Complete", logSize === undefined ? {} : { reason: "OutputLost", message });
  } else if (record.state === "Allocated" && reason === "Refused") {
    moveTask(world, task, "Rejected", { reason, message });
  } else {
    const why = message ?? (exitCode === undefined ? undefined : `exited with code ${exitCode}`);
    moveTask(world, task, "Fail", {
      reason: reason === undefined || reason === "Refused" ? "Error" : reason,
      message: why,
    });
  }
}

/** Whether an elastic gang is still whole without the task. It never is without rank 0, where the others meet. */
function canSpare(task: LiveTask): boolean {
  const { job, group } = task;
  if (!job.isElastic || job.state !== "Running") return false;
  if (placeOf(task).rank === 0 && !job.isWindingDown) return false;
  const running = [...job.tasks].filter((other) => other.group === group && other.record.state === "Bound");
  return running.length + (job.record.completed[group] ?? 0) >= job.minimum(group);
}

function replaceTask(world: World, task: LiveTask): void {
  const { job, group, record } = task;
  const isFree = INTERRUPTIONS.has(record.reason ?? "");
  if (job.isWindingDown || !(isFree || record.retriesSpent < job.spec.retries)) {
    countEnded(task);
    if (!isFree) job.record.failure ??= failureOf(task);
    return;
  }
  if (record.reason === "Deferred" && job.record.notBeforeMs === undefined) {
    noteJob(world, job, "Waiting", backOff(world, job, record.message ?? ""));
  }
  const retriesSpent = record.retriesSpent + Number(!isFree);
  const notBeforeMs = isFree ? undefined : world.clock.now() + backoffMs(RETRY, retriesSpent);
  const next = { index: record.index, attempt: record.attempt + 1, state: "New", retriesSpent, notBeforeMs } as const;
  const why = isFree ? {} : { reason: "Backoff", message: `retry ${retriesSpent} of ${job.spec.retries}` };
  moveTask(world, makeTask(world, job, group, next), "Init", why);
}

/** An array that its cluster has let start nothing goes back to its queue, from where it may go to another. */
function leaveIfUnstarted(world: World, job: LiveJob): void {
  const { state, attemptStartedAtMs, reason = "", message = "" } = job.record;
  if (!job.isArray || state !== "Running" || attemptStartedAtMs !== undefined) return;
  if (![...job.tasks].some(({ hold }) => hold)) moveJob(world, job, "Resume", { reason, message });
}

function restartGang(world: World, task: LiveTask): void {
  const { job } = task;
  const { record, spec } = job;
  const failure = failureOf(task);
  if (failure.reason === "Deferred") {
    moveJob(world, job, "Resume", backOff(world, job, failure.message));
  } else if (INTERRUPTIONS.has(failure.reason)) {
    moveJob(world, job, "Resume", failure);
  } else if (record.retriesSpent < spec.retries) {
    record.retriesSpent++;
    record.notBeforeMs = world.clock.now() + backoffMs(RETRY, record.retriesSpent);
    const message = `${failure.message}; retry ${record.retriesSpent} of ${spec.retries}`;
    moveJob(world, job, "Resume", { reason: "GangRestart", message });
  } else {
    failJob(world, job, failure);
    return;
  }
  stopTasks(world, job, "GangRestart");
}

export function failureOf({ record }: LiveTask): NonNullable<JobRecord["failure"]> {
  const { reason = "Error", message = reason, exitCode } = record;
  return {
    reason: reason === "Error" || reason === "Requested" ? "TaskFailed" : reason,
    message: `${taskName(record)}: ${message}`,
    // A task that was told to stop may well exit 0, which would make its job's failure look like success.
    exitCode: exitCode || undefined,
  };
}
