import type { TaskEnd } from "../../../executors/contract.ts";
import { parseDuration } from "../../../model/duration.ts";
import type { Policy } from "../../../model/schemas/job-policy.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import type { JobRecord } from "../../../store/records.ts";
import {
  backOff,
  failJob,
  failureOf,
  type IsDue,
  type LiveJob,
  type LiveTask,
  placeOf,
  stopTasks,
  taskName,
} from "../../jobs/index.ts";
import { hasSucceeded } from "./completion.ts";
import { INTERRUPTIONS, policyFor } from "./policies.ts";

const RETRY = { firstMs: 1000, longestMs: 5 * 60_000 };

type Failure = NonNullable<JobRecord["failure"]>;

/** Decides what the end of a task means for its job. */
export function retryOrConclude(task: LiveTask, end: TaskEnd): void {
  const { job, record } = task;
  const isUnderWay = job.state === "Running" || job.state === "Reserving";
  const isPaused = job.isArray && (job.state === "Suspended" || job.state === "Resuming");
  if (task.state === "Completed") job.update({ setbacks: 0 });
  const isUnwanted = record.reason === "ScaledDown" || record.reason === "Cancelled";
  if (task.state === "Completed" || isUnwanted || !(isUnderWay || isPaused) || hasSucceeded(job)) {
    return task.countEnded();
  }
  if (end.reason === "Refused" && isUnderWay) {
    task.countEnded();
    return failJob(job, { ...failureOf(task), reason: "CannotStart" });
  }
  // A gang that is being prepared starts whole or not at all.
  const policy = job.state === "Reserving" ? undefined : policyFor(task);
  if (policy) {
    follow(task, policy);
  } else if (job.isArray || isWholeWithout(task)) {
    replaceTask(task, job.spec.retries);
    if (record.reason === "Deferred") leaveIfUnstarted(job);
  } else {
    task.countEnded();
    restartGang(job, failureOf(task));
  }
}

/**
 * A task's pod is being evicted. If its gang cannot go on without it, the gang is stopped now. Otherwise a peer that
 * fails for want of the task might be seen to end first, and be blamed.
 */
export function noteEviction(task: LiveTask, message: string): void {
  const { job } = task;
  if (job.state !== "Running" || task.state !== "Bound" || job.isArray || hasSucceeded(job)) return;
  const policy = policyFor(task, "Evicted");
  if (policy && (policy.action !== "restartGang" || policy.timeout)) return;
  task.stop("Evicted", message);
  if (policy || !isWholeWithout(task)) restartGang(job, failureOf(task));
}

/** Takes the action that a policy's `timeout` put off, if the evicted task has not started again by then. */
export function checkPolicyTimeouts(job: LiveJob, isDue: IsDue): void {
  if (job.record.restored || !job.spec.groups.some(({ policies }) => policies)) return;
  for (const { record } of job.tasks) {
    const { startBy, startedAtMs } = record;
    if (!startBy || startedAtMs !== undefined || !isDue(startBy.atMs)) continue;
    const failure = { reason: "Evicted", message: `${taskName(record)}: it did not start again in time` };
    return startBy.action === "failJob" ? failJob(job, failure) : restartGang(job, failure);
  }
}

function follow(task: LiveTask, { action, timeout, retries = task.job.spec.retries }: Policy): void {
  const { job, record } = task;
  if (action === "restartTask") return void replaceTask(task, retries);
  if (timeout && action !== "continue" && (INTERRUPTIONS.has(record.reason ?? "") || record.retriesSpent < retries)) {
    return replaceTask(task, retries)?.update({ startBy: { atMs: job.nowMs + parseDuration(timeout), action } });
  }
  task.countEnded();
  if (action === "restartGang") restartGang(job, failureOf(task));
  else if (action === "failJob") failJob(job, failureOf(task));
  else job.update({ failure: job.record.failure ?? failureOf(task) });
}

/** Whether an elastic gang is still whole without the task. It never is without rank 0, where the others meet. */
function isWholeWithout(task: LiveTask): boolean {
  const { job, group } = task;
  if (!job.isElastic || job.state !== "Running") return false;
  return (placeOf(task).rank !== 0 || job.isWindingDown) && job.isWhole(group);
}

/** Returns the task's next attempt, if it has one. */
function replaceTask(task: LiveTask, retries: number): LiveTask | undefined {
  const { job, group, record } = task;
  const isFree = INTERRUPTIONS.has(record.reason ?? "");
  if (job.isWindingDown || !(isFree || record.retriesSpent < retries)) {
    task.countEnded();
    if (!isFree) job.update({ failure: job.record.failure ?? failureOf(task) });
    return undefined;
  }
  if (record.reason === "Deferred" && job.record.notBeforeMs === undefined) {
    job.note("Waiting", backOff(job, record.message ?? ""));
  }
  const retriesSpent = record.retriesSpent + Number(!isFree);
  const notBeforeMs = isFree ? undefined : job.nowMs + backoffMs(RETRY, retriesSpent);
  const next = { index: record.index, attempt: record.attempt + 1, state: "New", retriesSpent, notBeforeMs } as const;
  const why = isFree ? {} : { reason: "Backoff", message: `retry ${retriesSpent} of ${retries}` };
  const made = job.makeTask(group, next);
  made.transition("Init", why);
  return made;
}

/** An array whose cluster let none of its tasks start goes back to its queue, and may go to another cluster. */
function leaveIfUnstarted(job: LiveJob): void {
  const { state, attemptStartedAtMs, reason = "", message = "" } = job.record;
  if (!job.isArray || state !== "Running" || attemptStartedAtMs !== undefined) return;
  if (!job.isPlaced) job.transition("Resume", { reason, message });
}

function restartGang(job: LiveJob, failure: Failure): void {
  const { record, spec } = job;
  if (failure.reason === "Deferred") {
    job.transition("Resume", backOff(job, failure.message));
  } else if (INTERRUPTIONS.has(failure.reason)) {
    job.transition("Resume", failure);
  } else if (record.retriesSpent < spec.retries) {
    const retriesSpent = record.retriesSpent + 1;
    job.update({ retriesSpent, notBeforeMs: job.nowMs + backoffMs(RETRY, retriesSpent) });
    const message = `${failure.message}; retry ${record.retriesSpent} of ${spec.retries}`;
    job.transition("Resume", { reason: "GangRestart", message });
  } else {
    failJob(job, failure);
    return;
  }
  stopTasks(job, "GangRestart");
}
