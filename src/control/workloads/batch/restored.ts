// A job from a backup may have been cancelled since, or have run. It goes on by itself only if its cluster has all of
// its tasks. Otherwise what runs is left running, and nothing more starts until a person resumes it.

import { parseDuration } from "../../../model/duration.ts";
import { isEndingState } from "../../../model/lifecycles/job.ts";
import { type LiveJob, resumeJob, suspendJob } from "../../jobs/index.ts";
import { RESTORED, renew } from "../../restore/index.ts";

export function stepRestored(job: LiveJob): void {
  const { record, state } = job;
  if (isEndingState(state)) {
    job.update({ restored: undefined });
  } else if (state === "Running" && isAccountedFor(job) && !isOverdue(job)) {
    adoptJob(job, `on ${record.cluster}`);
  } else if (state === "Running" && job.isPlaced) {
    job.update({ mayHaveEnded: undefined });
    const message = `${whyHeldRunning(job)}: muster resume ${job.id}`;
    if (record.message !== message) job.note("Waiting", { reason: RESTORED, message });
  } else if (state !== "Suspended" && state !== "Recovering" && !job.isPlaced) {
    const message = `it may have run or been cancelled since the backup; to run it: muster resume ${job.id}`;
    job.update({ mayHaveEnded: true });
    suspendJob(job, message, RESTORED);
  }
}

function whyHeldRunning(job: LiveJob): string {
  if (isAccountedFor(job)) return "it is past the time limit in the backup, which may have been raised; to enforce it";
  const remedy = job.isArray || isWhole(job) ? "to run them" : "to stop the rest and start the gang over";
  return `some of its tasks may have run or been stopped since the backup; ${remedy}`;
}

/** The job goes on with the tasks that are not known to have run, but a gang that is not whole starts over. */
export function releaseJob(job: LiveJob, message: string, beforeResuming?: () => void): void {
  if (!job.isArray && job.state !== "Suspended" && (job.workload.widerGang || !isWhole(job)))
    suspendJob(job, "its gang starts over", RESTORED);
  clear(job);
  beforeResuming?.();
  if (job.state === "Suspended") resumeJob(job, message);
  else job.note("Resume", { reason: "Resumed", message });
}

/** The job is known to run just as the backup has it, so it goes on by itself. */
export function adoptJob(job: LiveJob, where: string): void {
  clear(job);
  if (!job.mayGrow) job.update({ attemptFloor: undefined });
  job.note("Adopted", { reason: "Started", message: `running ${where}` });
}

function clear(job: LiveJob): void {
  const { attemptFloor = 0 } = job.record;
  job.update({ restored: undefined, mayHaveEnded: undefined });
  for (const task of [...job.tasks]) if (!task.allocation && task.record.attempt < attemptFloor) renew(task);
}

/** Whether going on would run nothing that may have run already. */
function isAccountedFor(job: LiveJob): boolean {
  // Another party's tasks cannot be seen from here, so only a joint job that has not moved on is known to be whole.
  if (job.workload.widerGang && job.record.restored === "moved on") return false;
  const waitsForNone = job.allUnmade === 0 && [...job.tasks].every((task) => task.state === "Bound");
  return job.isArray ? waitsForNone : isWhole(job) && (waitsForNone || job.isWindingDown);
}

function isWhole(job: LiveJob): boolean {
  return job.spec.groups.every((_, at) => job.isWhole(at));
}

function isOverdue({ spec: { timeLimit }, tasks, nowMs }: LiveJob): boolean {
  const sinceMs = timeLimit === undefined ? -Infinity : nowMs - parseDuration(timeLimit);
  return [...tasks].some(({ record: { startedAtMs = Infinity } }) => startedAtMs <= sinceMs);
}
