// A job from a backup may have been cancelled since, or have run. It goes on by itself only if its cluster has all of
// its tasks. Otherwise what runs is left running, and nothing more starts until a person resumes it.
import { parseDuration } from "../../../model/duration.ts";
import { MusterError } from "../../../model/errors.ts";
import { isEndingState } from "../../../model/lifecycles/job.ts";
import { list } from "../../../model/wording.ts";
import type { LiveJob, LiveTask } from "../../jobs/live-job.ts";
import { dropTask, makeTask, moveJob, moveTask, noteJob } from "../../jobs/moves.ts";
import { resumeJob, suspendJob } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { callOff, changeHost } from "../joint/attempts.ts";
import { isEmpty } from "../joint/part.ts";

export const RESTORED = "Restored";

export function stepRestored(world: World, job: LiveJob): void {
  const { record, state } = job;
  if (isEndingState(state)) {
    record.restored = undefined;
  } else if (runsOnlyAtMembers(job)) {
    const message = `no party has said since the restore that it still runs; to start it over: muster resume ${job.id}`;
    if (record.reason !== RESTORED) noteJob(world, job, "Waiting", { reason: RESTORED, message });
  } else if (state === "Running" && isAccountedFor(job) && !isOverdue(world, job)) {
    adopt(world, job, `on ${record.cluster}`);
  } else if (state === "Running" && hasRoom(job)) {
    record.mayHaveEnded = undefined;
    const message = `${whyHeldRunning(job)}: muster resume ${job.id}`;
    if (record.message !== message) noteJob(world, job, "Waiting", { reason: RESTORED, message });
  } else if (state !== "Suspended" && state !== "Recovering" && !hasRoom(job)) {
    const message = `it may have run or been cancelled since the backup; to run it: muster resume ${job.id}`;
    record.mayHaveEnded = true;
    suspendJob(world, job, message, RESTORED);
  }
}

function whyHeldRunning(job: LiveJob): string {
  if (isAccountedFor(job)) return "it is past the time limit in the backup, which may have been raised; to enforce it";
  const cure = job.isArray || isWhole(job) ? "to run them" : "to stop the rest and start the gang over";
  return `some of its tasks may have run or been stopped since the backup; ${cure}`;
}

/** A member has said that it runs the attempt on record. */
export function adoptFromMember(world: World, job: LiveJob, party: string): void {
  if (runsOnlyAtMembers(job)) adopt(world, job, `at ${party}`);
}

/** Not one that a person had suspended by the time of the backup. */
export function isHeld({ record: { restored, reason } }: LiveJob): boolean {
  return restored !== undefined && reason !== "Suspended";
}

/** Until a cluster has been read, the job may be running there. */
export function checkMayRelease(world: World, job: LiveJob): void {
  const unread = world.restore.unreadFor(job);
  if (unread.length === 0) return;
  const why = `it may be running on ${list(unread, "or")}, which has not been reached since the restore`;
  throw new MusterError("Conflict", `job ${job.record.name} cannot be resumed yet: ${why}`);
}

export function checkMayComplete({ record }: LiveJob): void {
  if (record.state === "Suspended") return;
  throw new MusterError(
    "Conflict",
    `job ${record.name} is ${record.state}; only one that runs nothing can have completed`,
  );
}

/** A person knows that it succeeded after the backup. */
export function completeJob(world: World, job: LiveJob, message: string): void {
  for (const task of [...job.tasks]) discard(world, task);
  moveJob(world, job, "ConfirmCompleted", { reason: RESTORED, message });
}

/** It goes on with the tasks that are not known to have run, but a gang that is not whole starts over. */
export function releaseJob(world: World, job: LiveJob, message: string): void {
  const { record } = job;
  if (!job.isArray && job.state !== "Suspended" && (record.part || !isWhole(job)))
    suspendJob(world, job, "its gang starts over", RESTORED);
  clear(world, job);
  if (record.joint) {
    callOff(world, job, "the database was restored");
    changeHost(world, job, { attempt: Math.max(record.joint.attempt, record.attemptFloor ?? 0) });
  }
  // The attempts of a joint gang are numbered by its host.
  if (record.part && !job.isArray) record.attemptFloor = undefined;
  if (job.state === "Suspended") resumeJob(world, job, message);
  else noteJob(world, job, "Resume", { reason: "Resumed", message });
}

/** Ends a task's record without a verdict, since what became of the task is not known. */
export function discard(world: World, task: LiveTask): void {
  const why = { reason: RESTORED, message: "what became of it after the backup is not known" };
  if (task.record.state !== "Killing") moveTask(world, task, "Kill", why);
  moveTask(world, task, "Killed", why);
  // How long it held its room is not known either, so it is not in the usage report.
  task.record.boundAtMs = undefined;
  dropTask(world, task, world.clock.now());
}

/** Puts a new attempt, with an id that cannot have been used, in the task's place. A swarm makes its own. */
export function renew(world: World, task: LiveTask): void {
  const { job, group, record } = task;
  const isWanted = !job.definition.swarm && (job.isArray || record.state !== "Killing");
  discard(world, task);
  if (!isWanted) return;
  const attempt = Math.max(record.attempt + 1, job.record.attemptFloor ?? 0);
  const next = { index: record.index, attempt, state: "New", retriesSpent: record.retriesSpent } as const;
  moveTask(world, makeTask(world, job, group, next), "Init");
}

function adopt(world: World, job: LiveJob, where: string): void {
  clear(world, job);
  if (!job.mayGrow) job.record.attemptFloor = undefined;
  noteJob(world, job, "Adopted", { reason: "Started", message: `running ${where}` });
}

function clear(world: World, job: LiveJob): void {
  const { attemptFloor = 0 } = job.record;
  job.record.restored = undefined;
  job.record.mayHaveEnded = undefined;
  for (const task of [...job.tasks]) if (!task.hold && task.record.attempt < attemptFloor) renew(world, task);
}

function runsOnlyAtMembers(job: LiveJob): boolean {
  const { joint, restored } = job.record;
  return joint !== undefined && restored === "held" && job.state === "Running" && isEmpty(job);
}

function hasRoom(job: LiveJob): boolean {
  return [...job.tasks].some(({ hold }) => hold);
}

/** Whether going on would run nothing that may have run already. */
function isAccountedFor(job: LiveJob): boolean {
  const { record } = job;
  // Another party's tasks cannot be seen from here, so only a joint job that has not moved on is known to be whole.
  if (record.part && record.restored === "moved on") return false;
  const waitsForNone = job.allUnmade === 0 && [...job.tasks].every((task) => task.record.state === "Bound");
  return job.isArray ? waitsForNone : isWhole(job) && (waitsForNone || job.isWindingDown);
}

/** Whether a gang has at least its minimum. */
function isWhole(job: LiveJob): boolean {
  return job.spec.groups.every((_, at) => {
    const running = [...job.tasks].filter(({ group, record }) => group === at && record.state === "Bound");
    return running.length + (job.record.completed[at] ?? 0) >= job.minimum(at);
  });
}

function isOverdue({ clock }: World, { spec: { timeLimit }, tasks }: LiveJob): boolean {
  const sinceMs = timeLimit === undefined ? -Infinity : clock.now() - parseDuration(timeLimit);
  return [...tasks].some(({ record: { startedAtMs = Infinity } }) => startedAtMs <= sinceMs);
}
