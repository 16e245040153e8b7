import type { TaskEnd } from "../../../executors/contract.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import { backOff, failJob, failureOf, type LiveJob, type LiveTask, placeOf, stopTasks } from "../../jobs/index.ts";

const RETRY = { firstMs: 1000, longestMs: 5 * 60_000 };

/** These ends are no fault of the task's, and so spend no retry. */
const INTERRUPTIONS = new Set(["Preempted", "Evicted", "Suspended", "Deferred"]);

/** Decides what the end of a task means for its job. */
export function retryOrConclude(task: LiveTask, end: TaskEnd): void {
  const { job, record } = task;
  const isUnderWay = job.state === "Running" || job.state === "Reserving";
  const isPaused = job.isArray && (job.state === "Suspended" || job.state === "Resuming");
  if (task.state === "Completed") job.update({ setbacks: 0 });
  if (task.state === "Completed" || record.reason === "ScaledDown" || !(isUnderWay || isPaused)) {
    task.countEnded();
  } else if (end.reason === "Refused" && isUnderWay) {
    task.countEnded();
    failJob(job, { ...failureOf(task), reason: "CannotStart" });
  } else if (job.isArray || isWholeWithout(task)) {
    replaceTask(task);
    if (record.reason === "Deferred") leaveIfUnstarted(job);
  } else {
    task.countEnded();
    restartGang(task);
  }
}

/** Whether an elastic gang is still whole without the task. It never is without rank 0, where the others meet. */
function isWholeWithout(task: LiveTask): boolean {
  const { job, group } = task;
  if (!job.isElastic || job.state !== "Running") return false;
  return (placeOf(task).rank !== 0 || job.isWindingDown) && job.isWhole(group);
}

function replaceTask(task: LiveTask): void {
  const { job, group, record } = task;
  const isFree = INTERRUPTIONS.has(record.reason ?? "");
  if (job.isWindingDown || !(isFree || record.retriesSpent < job.spec.retries)) {
    task.countEnded();
    if (!isFree) job.update({ failure: job.record.failure ?? failureOf(task) });
    return;
  }
  if (record.reason === "Deferred" && job.record.notBeforeMs === undefined) {
    job.note("Waiting", backOff(job, record.message ?? ""));
  }
  const retriesSpent = record.retriesSpent + Number(!isFree);
  const notBeforeMs = isFree ? undefined : job.nowMs + backoffMs(RETRY, retriesSpent);
  const next = { index: record.index, attempt: record.attempt + 1, state: "New", retriesSpent, notBeforeMs } as const;
  const why = isFree ? {} : { reason: "Backoff", message: `retry ${retriesSpent} of ${job.spec.retries}` };
  job.makeTask(group, next).transition("Init", why);
}

/** An array whose cluster let none of its tasks start goes back to its queue, and may go to another cluster. */
function leaveIfUnstarted(job: LiveJob): void {
  const { state, attemptStartedAtMs, reason = "", message = "" } = job.record;
  if (!job.isArray || state !== "Running" || attemptStartedAtMs !== undefined) return;
  if (!job.isPlaced) job.transition("Resume", { reason, message });
}

function restartGang(task: LiveTask): void {
  const { job } = task;
  const { record, spec } = job;
  const failure = failureOf(task);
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
