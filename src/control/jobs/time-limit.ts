// A time limit, and what comes before it: a notice for people, and a signal for the program.

import type { Executor } from "../../executors/contract.ts";
import { formatDuration, roughDuration } from "../../model/duration.ts";
import { parseWarning } from "../../model/warning.ts";
import type { Failure } from "../../store/records.ts";
import type { IsDue } from "./hooks.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import { refOf, taskName } from "./live-task.ts";

/** People are told once this part of the limit is left, which is early enough to raise it, or else with the program. */
const NOTICE_SHARE = 0.1;
/** A program that is still starting handles no signal yet, so a warning is sent again: after this, and then ever later. */
const RESEND_MS = 500;

/**
 * Stops the tasks that have run past their limit. With `isForAll` the limit counts from the job's first task, and the
 * result is the failure that ends the attempt. Otherwise each task has the limit to itself.
 */
export function checkTimeLimit(job: LiveJob, isDue: IsDue, isForAll = !job.isArray): Failure | undefined {
  // A limit in a backup may have been raised since.
  if (job.spec.timeLimit === undefined || job.record.restored) return undefined;
  const running = job.tasksIn("Bound");
  if (isForAll) return check(job, job.record.attemptStartedAtMs, running, isDue);
  for (const task of running) check(task, task.record.startedAtMs, [task], isDue);
  return undefined;
}

/** The earliest that a task which is being launched can reach its limit, since that counts from a start still to come. */
export function earliestDeadlineMs({ job, record }: LiveTask): number | undefined {
  const limitMs = job.timeLimitMs(job.isArray ? record : job.record);
  const fromMs = (job.isArray ? undefined : job.record.attemptStartedAtMs) ?? record.boundAtMs ?? job.nowMs;
  return limitMs === undefined ? undefined : fromMs + limitMs;
}

/**
 * Whether a task that ends at this time may do so because of a warning: its own, or in a gang any task's. A limit that
 * has been raised since leaves the warning its force only until the old one would have ended.
 */
export function isWarned({ job, record, warningCall }: LiveTask, atMs: number): boolean {
  const { warning } = record;
  const { isOutOfTime, heardDeadlineMs, attemptStartedAtMs } = job.record;
  if (isOutOfTime) return true;
  const isUnheard = warning?.state === "unheard" || warningCall === "unsent";
  if (!warning || (isUnheard && heardDeadlineMs !== warning.deadlineMs)) return false;
  const [limited, startedAtMs = 0] = job.isArray ? [record, record.startedAtMs] : [job.record, attemptStartedAtMs];
  return atMs <= warning.stopAtMs || startedAtMs + (job.timeLimitMs(limited) ?? Infinity) <= warning.deadlineMs;
}

export async function sendWarning(task: LiveTask, executor: Pick<Executor, "signal">): Promise<void> {
  // An executor may report the end from within the call, so the call is noted before it is made.
  const call = Promise.resolve().then(() => signalTask(task, executor));
  task.warningCall = task.warningCall === "unsent" ? call : undefined;
  try {
    await call;
  } finally {
    if (task.warningCall === call) task.warningCall = undefined;
  }
}

async function signalTask(task: LiveTask, executor: Pick<Executor, "signal">): Promise<void> {
  const { job, record } = task;
  const { warning } = record;
  if (warning?.state !== "owed" || job.spec.signal === undefined) return;
  const { signal, leadMs } = parseWarning(job.spec.signal);
  const isHeard = await executor.signal?.(refOf(record), signal);
  if (record.warning !== warning || task.state !== "Bound") return;
  if (isHeard) task.note("Warned", `got ${signal}, since its time limit is near`);
  else if (warning.againAtMs === undefined) task.note("NotWarned", `none of its programs handles ${signal}`);
  if (isHeard && !job.isArray) job.update({ heardDeadlineMs: warning.deadlineMs });
  const againAtMs = job.nowMs + Math.max(RESEND_MS, (job.nowMs - (warning.stopAtMs - leadMs)) / 4);
  task.update({ warning: { ...warning, ...(isHeard ? { state: "heard" } : { state: "unheard", againAtMs }) } });
}

function check(
  limited: LiveJob | LiveTask,
  startedAtMs: number | undefined,
  tasks: readonly LiveTask[],
  isDue: IsDue,
): Failure | undefined {
  const job = "job" in limited ? limited.job : limited;
  const limitMs = job.timeLimitMs(limited.record);
  if (limitMs === undefined || startedAtMs === undefined) return undefined;
  const deadlineMs = startedAtMs + limitMs;
  const isToNote = job.spec.notify && limited.record.notedDeadlineMs !== deadlineMs && job.nowMs < deadlineMs;
  if (isToNote && isDue(deadlineMs - Math.max(limitMs * NOTICE_SHARE, leadOf(job)))) {
    limited.update({ notedDeadlineMs: deadlineMs });
    const left = roughDuration(deadlineMs - job.nowMs);
    const subject = "job" in limited ? taskName(limited.record) : "it";
    const then = job.spec.onTimeLimit === "requeue" ? "" : ", and is stopped then";
    const message = `${subject} reaches its time limit of ${formatDuration(limitMs)} in ${left}${then}`;
    job.recordEvent("TimeLimitNear", { reason: "TimeLimit", message });
  }
  if (!isDue(warn(job, tasks, deadlineMs, isDue))) return undefined;
  const message = `it ran past its time limit of ${formatDuration(limitMs)}`;
  for (const task of tasks) task.stop("TimeLimit", message);
  return { reason: "TimeLimit", message };
}

function leadOf({ spec: { signal } }: LiveJob): number {
  return signal === undefined ? 0 : parseWarning(signal).leadMs;
}

/**
 * Has the tasks warned when it is time, and returns when they are to be stopped. A warning that comes late, as after an
 * outage, still gets its whole lead, since the program needs that to save its work. That holds for an attempt's first
 * warning alone, or changing the limit back and forth would put off the end for ever.
 */
function warn(job: LiveJob, tasks: readonly LiveTask[], deadlineMs: number, isDue: IsDue): number {
  if (job.spec.signal === undefined) return deadlineMs;
  const leadMs = leadOf(job);
  if (!isDue(deadlineMs - leadMs)) return deadlineMs;
  const started = tasks.filter(({ record }) => record.startedAtMs !== undefined);
  const earlier = started.find(({ record }) => record.warning)?.record.warning;
  const isFirst = !earlier && started.length > 0 && !job.record.isOutOfTime;
  const stopAtMs = isFirst ? job.nowMs + leadMs : Math.max(deadlineMs, earlier?.stopAtMs ?? 0);
  for (const task of started) {
    const { warning } = task.record;
    const isCurrent = warning?.deadlineMs === deadlineMs;
    if (isCurrent && !(warning.state === "unheard" && isDue(warning.againAtMs ?? 0))) continue;
    if (!warning || warning.state === "unheard") task.warningCall = "unsent";
    task.update({ warning: { ...(isCurrent && warning), deadlineMs, stopAtMs, state: "owed" } });
    task.dispatch();
  }
  return stopAtMs;
}
