// A member's part of a joint job: an ordinary job of its own, which follows the host's orders.

import type { Report } from "../../../model/schemas/joint.ts";
import type { Scheduler } from "../../../scheduler/scheduler.ts";
import type { Reason } from "../../../scheduler/types.ts";
import { countTasks, failJob, type IsDue, killJob, queued, resumeJob, runJob, suspendJob } from "../../jobs/index.ts";
import { asCode, type PartObstacle } from "../../parties/index.ts";
import type { JointJob } from "./joint-job.ts";
import { followAttempt, giveUp, markStarted, mayStart, noteWhyWaiting, setRequesting } from "./part.ts";

/** The scheduler's reason changes with no event, so it is read soon after the request and then at intervals. */
const FIRST_LOOK_MS = 50;
const LOOK_EVERY_MS = 5000;

/** Takes a member's step of the protocol. Returns whether the job may take its batch step too. */
export function stepMember(job: JointJob, isDue: IsDue): boolean {
  const { host } = job.origin;
  if (!job.isEnding) followOrder(job, host);
  if (job.isEnding) return true;
  const { part } = job;
  const isUnderWay = (part.phase === "started" || part.phase === "done") && part.attempt === part.order.attempt;
  const obstacle = isUnderWay ? undefined : job.parties?.obstacleTo(job);
  if (obstacle?.isFinal && !part.refusal) job.updatePart({ refusal: obstacle });
  const isHolding = part.phase === "held" || (part.phase === "waiting" && job.state === "Reserving");
  if (part.refusal ? part.phase !== "over" : obstacle && isHolding) giveUp(job, (part.refusal ?? obstacle)?.reason);
  followAttempt(job, isDue);
  const isAsked = part.order.step === "hold" && !part.refusal;
  setRequesting(job, isAsked && !obstacle);
  if (part.refusal) return refuse(job, part.refusal);

  if (isAsked && part.phase === "waiting" && isDue((part.askedAtMs ?? 0) + FIRST_LOOK_MS)) {
    isDue(job.nowMs + LOOK_EVERY_MS);
  }
  if (mayStart(job)) {
    job.parties?.spendInputs(job);
    markStarted(job);
    runJob(job);
  }
  const why = whyWaiting(job, host, obstacle);
  if (why) noteWhyWaiting(job, why);
  return !why;
}

/** Claiming can fail, since two parts may have been placed in one pass with one use of a grant left between them. */
export function claimInputs(job: JointJob): boolean {
  const obstacle = job.parties?.claimInputs(job);
  if (obstacle) giveUp(job, obstacle.reason);
  return !obstacle;
}

/** The host has ended the job or is no longer linked, so the part ends and is no longer reported. */
export function detach(job: JointJob, why: Reason): void {
  job.updatePart({ isDetached: true });
  if (job.isEnding) return;
  const isDone = job.part.phase === "done";
  // The part has no task left, so there is nothing to learn from its cluster.
  if (isDone && job.state === "Recovering") job.transition("Recovered", why, "Running");
  if (isDone && job.state === "Running") job.transition("Complete");
  else killJob(job, why);
}

/** The report includes the job's message. The link's settings decide whether that is sent. */
export function reportOf(scheduler: Scheduler, job: JointJob): Report {
  const { attempt, phase, cause, askedAtMs, isSuspendedByHost, tasks } = job.part;
  const { id, state, failure } = job.record;
  const hasBeenPassed = state === "Accepted" && askedAtMs !== undefined && job.nowMs >= askedAtMs + FIRST_LOOK_MS;
  const { reason, message } = (hasBeenPassed && scheduler.explain(id)) || job.record;
  return {
    job: id,
    revision: job.origin.revision,
    attempt,
    phase: phase === "clearing" ? "waiting" : phase,
    cause: asCode(cause),
    state,
    isPaused: state === "Suspended" && !isSuspendedByHost,
    reason: asCode(reason),
    message,
    exitCode: failure?.exitCode,
    counts: countTasks(job),
    tasks: [...tasks],
  };
}

function followOrder(job: JointJob, host: string): void {
  const { order, isSuspendedByHost } = job.part;
  if (order.step === "cancel") {
    killJob(job, { reason: "Cancelled", message: `cancelled at ${host}` });
  } else if (order.step === "fail") {
    failJob(job, { reason: "PartyFailed", message: `the job failed at ${host}, or at another party` });
  } else if (order.step === "suspend" && job.state !== "Suspended") {
    job.updatePart({ isSuspendedByHost: true });
    suspendJob(job, `suspended at ${host}`);
  } else if (order.step !== "suspend" && isSuspendedByHost) {
    job.updatePart({ isSuspendedByHost: undefined });
    if (job.state === "Suspended") resumeJob(job, `resumed at ${host}`);
  }
}

function refuse(job: JointJob, refusal: Reason): boolean {
  const { reason, message } = refusal;
  if (job.record.startedAtMs !== undefined) failJob(job, { reason, message });
  else if (job.accepts("Reject") && job.tasks.size === 0) job.transition("Reject", refusal);
  return job.state === "Resuming";
}

/** Why the protocol keeps the part waiting, or undefined if it goes on as any batch job would. */
function whyWaiting(job: JointJob, host: string, obstacle: PartObstacle | undefined): Reason | undefined {
  const { phase, askedAtMs } = job.part;
  // The host takes New to mean that the part has not been approved.
  if (job.state === "New") return obstacle?.needsApproval ? obstacle : undefined;
  if (phase === "done" && job.state === "Running")
    return { reason: "WaitingForParty", message: `its tasks have succeeded; waits for ${host} to end the job` };
  if (job.state !== "Accepted") return undefined;
  const isIdle = askedAtMs === undefined || job.isEmpty;
  if (isIdle) return obstacle ?? { reason: "WaitingForParty", message: `waits for ${host} to ask for room` };
  return job.record.reason === "WaitingForParty" ? queued(job) : undefined;
}
