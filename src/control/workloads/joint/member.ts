// A member's part of a joint job: an ordinary job of its own, which follows the host's orders.
import { isEndingState } from "../../../model/lifecycles/job.ts";
import type { Report } from "../../../model/schemas/joint.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import { accepts, moveJob } from "../../jobs/moves.ts";
import { failJob, killJob, resumeJob, suspendJob } from "../../jobs/stopping.ts";
import type { Obstacle } from "../../parties/port.ts";
import type { World } from "../../world.ts";
import { run } from "../batch/starting.ts";
import { change, giveUp, isEmpty, keepUp, markStarted, mayStart, narrate, partOf, setAsking } from "./part.ts";
import { asCode } from "./summaries.ts";

/** Why a job waits changes with no event, so it is looked at soon after it asks, and then now and then. */
const FIRST_LOOK_MS = 50;
const LOOK_EVERY_MS = 5000;

/** Says whether the job may take its ordinary step too. */
export function stepMember(world: World, job: LiveJob, host: string, isDue: IsDue): boolean {
  if (!isEnding(job)) obey(world, job, host);
  if (isEnding(job)) return true;
  const part = partOf(job);
  const isUnderWay = (part.phase === "started" || part.phase === "done") && part.attempt === part.order.attempt;
  const obstacle = isUnderWay ? undefined : world.parties?.obstacleTo(job);
  if (obstacle?.isFinal && !part.refusal) change(world, job, { refusal: obstacle });
  const hasRoom = part.phase === "held" || (part.phase === "waiting" && job.state === "Reserving");
  if (part.refusal ? part.phase !== "over" : obstacle && hasRoom)
    giveUp(world, job, (part.refusal ?? obstacle)?.reason);
  keepUp(world, job, isDue);
  const isAsked = part.order.step === "hold" && !part.refusal;
  setAsking(world, job, isAsked && !obstacle);
  if (part.refusal) return refuse(world, job, part.refusal);

  if (isAsked && part.phase === "waiting" && isDue((part.askedAtMs ?? 0) + FIRST_LOOK_MS)) {
    isDue(world.clock.now() + LOOK_EVERY_MS);
  }
  if (mayStart(job)) {
    world.parties?.spendInputs(job);
    markStarted(world, job);
    run(world, job);
  }
  const why = whyWaiting(job, host, obstacle);
  if (why) narrate(world, job, why);
  return !why;
}

/** The host has ended the job, or is no longer linked. It hears no more of this part. */
export function detach(world: World, job: LiveJob, why: Reason): void {
  change(world, job, { isDetached: true });
  if (isEnding(job)) return;
  const isDone = partOf(job).phase === "done";
  // It has no task left, so there is nothing to learn from its cluster.
  if (isDone && job.state === "Recovering") moveJob(world, job, "Recovered", why, "Running");
  if (isDone && job.state === "Running") moveJob(world, job, "Complete");
  else killJob(world, job, why);
}

/** With its message: whether that leaves is for the link to say. */
export function reportOf(world: World, job: LiveJob): Report {
  const { attempt, phase, cause, askedAtMs, isSuspendedByHost, tasks } = partOf(job);
  const { id, state, failure } = job.record;
  const hasBeenPassed =
    state === "Accepted" && askedAtMs !== undefined && world.clock.now() >= askedAtMs + FIRST_LOOK_MS;
  const { reason, message } = (hasBeenPassed && world.scheduler.explain(id)) || job.record;
  return {
    job: id,
    revision: job.definition.part?.revision ?? 0,
    attempt,
    phase: phase === "clearing" ? "waiting" : phase,
    cause: asCode(cause),
    state,
    isPaused: state === "Suspended" && !isSuspendedByHost,
    reason: asCode(reason),
    message,
    exitCode: failure?.exitCode,
    counts: job.record.tasks,
    tasks,
  };
}

export function isEnding({ state }: LiveJob): boolean {
  return isEndingState(state);
}

function obey(world: World, job: LiveJob, host: string): void {
  const { order, isSuspendedByHost } = partOf(job);
  if (order.step === "cancel") {
    killJob(world, job, { reason: "Cancelled", message: `cancelled at ${host}` });
  } else if (order.step === "fail") {
    failJob(world, job, { reason: "PartyFailed", message: `the job failed at ${host}, or at another party` });
  } else if (order.step === "suspend" && job.state !== "Suspended") {
    change(world, job, { isSuspendedByHost: true });
    suspendJob(world, job, `suspended at ${host}`);
  } else if (order.step !== "suspend" && isSuspendedByHost) {
    change(world, job, { isSuspendedByHost: undefined });
    if (job.state === "Suspended") resumeJob(world, job, `resumed at ${host}`);
  }
}

function refuse(world: World, job: LiveJob, refusal: Reason): boolean {
  const { reason, message } = refusal;
  if (job.record.startedAtMs !== undefined) failJob(world, job, { reason, message });
  else if (accepts(job, "Reject") && job.tasks.size === 0) moveJob(world, job, "Reject", refusal);
  return job.state === "Resuming";
}

/** Undefined where the job goes on as any other would. */
function whyWaiting(job: LiveJob, host: string, obstacle: Obstacle | undefined): Reason | undefined {
  const { phase, askedAtMs } = partOf(job);
  // To the host, New means that it has not been approved.
  if (job.state === "New") return obstacle?.needsApproval ? obstacle : undefined;
  if (phase === "done" && job.state === "Running")
    return { reason: "WaitingForParty", message: `its tasks have succeeded; waits for ${host} to end the job` };
  if (job.state !== "Accepted") return undefined;
  const isIdle = askedAtMs === undefined || isEmpty(job);
  if (isIdle) return obstacle ?? { reason: "WaitingForParty", message: `waits for ${host} to ask for room` };
  return job.record.reason === "WaitingForParty"
    ? { reason: "Queued", message: `in queue ${job.record.queue}` }
    : undefined;
}
