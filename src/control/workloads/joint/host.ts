// A joint job at its host: what the members say becomes the job's own state.
import { parseDuration } from "../../../model/duration.ts";
import { jobLifecycle } from "../../../model/lifecycles/job.ts";
import type { Report } from "../../../model/schemas/joint.ts";
import type { MemberRecord } from "../../../store/joint-records.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import { accepts, moveJob } from "../../jobs/moves.ts";
import { failJob, killJob, resumeJob, suspendJob } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { adoptFromMember } from "../batch/restored.ts";
import { run } from "../batch/starting.ts";
import {
  abortIfOver,
  callOff,
  changeHost,
  confirm,
  firstLeaseMs,
  gather,
  HERE,
  hostOf,
  orderFor,
  standingOf,
  turns,
} from "./attempts.ts";
import { digestOfOffers } from "./definition.ts";
import { isEnding } from "./member.ts";
import { change, firstPart, hold, isEmpty, keepUp, markStarted, mayStart, narrate, partOf, setAsking } from "./part.ts";
import { mirror } from "./summaries.ts";
import { inWords, whyAwaitingRoom, whyNotReady } from "./waiting.ts";

/** Says whether the job may take its ordinary step too. */
export function stepHost(world: World, job: LiveJob, isDue: IsDue): boolean {
  keepOffersCurrent(world, job);
  noticeLostLinks(world, job);
  const isRefused = !isEnding(job) && takeVerdicts(world, job);
  if (isEnding(job)) return haveAllStopped(world, job, isDue);
  followOwnOrder(world, job, isDue);
  if (isRefused) return job.state === "Resuming";
  followPauses(world, job);
  if (job.state === "Suspended") callOff(world, job, "the job was suspended");
  else if (job.state === "New") return job.record.awaiting.length > 0 || awaitApprovals(world, job);
  else if (!abortIfOver(world, job)) advance(world, job, isDue);
  if (job.record.retriesSpent > job.spec.retries) {
    failJob(world, job, {
      reason: "TaskFailed",
      message: "a party's tasks failed more often than the job's retries allow",
    });
  }
  if (isEnding(job)) return false;
  followOwnOrder(world, job, isDue);
  // With nothing left to run here, its ordinary step would take it for finished.
  return !(isEmpty(job) && !job.record.failure && (job.state === "Accepted" || job.state === "Running"));
}

/** Takes in what a member says of its part. It can speak of no other party's, and of no job that it is not in. */
export function hear(world: World, party: string, id: string, { tasks, ...report }: Report): void {
  const job = world.jobs.get(id);
  const host = job?.record.joint;
  const member = host?.members.find((each) => each.party === party && !each.isGone);
  if (!job || !host || !member || job.record.finishedAtMs !== undefined) return;
  if (report.revision !== host.revision || report.attempt > host.attempt) return;
  member.report = report;
  if (report.attempt === host.attempt && report.phase === "started") adoptFromMember(world, job, party);
  if (host.hasStarted) mirror(world, job, member, tasks);
  world.jobs.save(job);
}

function keepOffersCurrent(world: World, job: LiveJob): void {
  const { record, definition } = job;
  const digest = digestOfOffers(definition);
  if (record.joint?.digest === digest) return;
  const members = definition.joint?.parties.map((party): MemberRecord => ({ party, tasks: [] })) ?? [];
  if (record.joint) {
    callOff(world, job, "the job was changed, and must be approved again");
    return changeHost(world, job, { revision: record.joint.revision + 1, digest, members });
  }
  record.joint = { attempt: 1, step: "hold", revision: 1, digest, asked: [], lapses: 0, setbacks: 0, members };
  record.part = firstPart(orderFor(world, job, HERE));
  world.jobs.save(job);
}

function noticeLostLinks(world: World, job: LiveJob): void {
  for (const member of hostOf(job).members) {
    if (member.isGone || world.parties?.member(member.party)) continue;
    member.isGone = true;
    world.jobs.save(job);
    if (!isEnding(job))
      killJob(world, job, { reason: "LinkRemoved", message: `the link with ${member.party} was removed` });
  }
}

/** Spreads a member's rejection, failure or cancellation. Says whether a rejection waits for room to be given back. */
function takeVerdicts(world: World, job: LiveJob): boolean {
  const { members, hasStarted } = hostOf(job);
  for (const { party, report } of members) {
    const { state, reason = "PartyFailed", exitCode } = report ?? {};
    if (!report || isEnding(job)) continue;
    if (state === "Killing" || state === "Killed") {
      killJob(world, job, { reason: "Cancelled", message: `cancelled at ${party}` });
    } else if (state === "Failing" || state === "Failed" || (state === "Rejected" && hasStarted)) {
      failJob(world, job, { reason, exitCode, message: `it failed at ${party}: ${inWords(report)}` });
    } else if (state === "Rejected") {
      const message = `${job.record.name} was rejected by ${party}: ${inWords(report)}`;
      if (accepts(job, "Reject") && job.tasks.size === 0) moveJob(world, job, "Reject", { reason, message });
      else callOff(world, job, message);
      return true;
    }
  }
  return false;
}

/** Before a commit no party can be running, so none is waited for. */
function haveAllStopped(world: World, job: LiveJob, isDue: IsDue): boolean {
  const { members, hasStarted, forcedAtMs } = hostOf(job);
  if (!hasStarted) return true;
  const going = members.filter(({ report, isGone }) => !isGone && !(report && jobLifecycle.isFinal(report.state)));
  if (forcedAtMs === undefined) return going.length === 0;
  // One that answers may still never stop, as when its own cluster cannot be reached.
  const isLate = isDue(forcedAtMs + job.gracePeriodMs + firstLeaseMs(world));
  return isLate || going.every(({ party }) => world.parties?.member(party)?.state !== "Synced");
}

function followPauses(world: World, job: LiveJob): void {
  const { members, suspendedBy } = hostOf(job);
  const party = members.find(({ report }) => report?.isPaused)?.party;
  if (party !== undefined && job.state !== "Suspended") {
    changeHost(world, job, { suspendedBy: party });
    suspendJob(world, job, `suspended at ${party}, which alone can resume it`);
  } else if (party === undefined && suspendedBy !== undefined) {
    changeHost(world, job, { suspendedBy: undefined });
    if (job.state === "Suspended") resumeJob(world, job, `resumed at ${suspendedBy}`);
  }
  if (job.state === "Suspended" && hostOf(job).sinceMs !== undefined) changeHost(world, job, { sinceMs: undefined });
}

function awaitApprovals(world: World, job: LiveJob): boolean {
  const why = whyNotReady(world, job);
  if (why) narrate(world, job, why);
  return !why;
}

function advance(world: World, job: LiveJob, isDue: IsDue): void {
  const host = hostOf(job);
  if (host.step === "start") return confirm(world, job, isDue);
  if (host.step === "go") return conclude(world, job);
  if (job.state !== "Accepted" && job.state !== "Reserving") return;
  const { backoff, asked } = host;
  const isBackingOff = backoff && !isDue(backoff.untilMs);
  const unready = isBackingOff
    ? { reason: "Backoff", message: backoff.message }
    : asked.length === 0 && whyNotReady(world, job);
  if (!unready) gather(world, job, isDue);
  if (hostOf(job).step !== "hold") return;
  const why = unready || whyAwaitingRoom(world, job);
  if (why) narrate(world, job, why);
  checkTimeout(world, job, isDue);
}

/** It counts from when the job began to try, and not from each attempt. */
function checkTimeout(world: World, job: LiveJob, isDue: IsDue): void {
  const { gangTimeout } = job.spec;
  if (gangTimeout === undefined) return;
  const { sinceMs = job.record.acceptedAtMs ?? 0 } = hostOf(job);
  if (hostOf(job).sinceMs === undefined) changeHost(world, job, { sinceMs });
  if (!isDue(sinceMs + parseDuration(gangTimeout))) return;
  const cause = world.scheduler.explain(job.id)?.message ?? job.record.message;
  failJob(world, job, { reason: "GangTimeout", message: `it could not start whole within ${gangTimeout} (${cause})` });
}

function conclude(world: World, job: LiveJob): void {
  const isDone = turns(world, job).every((party) => standingOf(job, party).phase === "done");
  if (isDone && job.state === "Running") moveJob(world, job, "Complete");
}

function followOwnOrder(world: World, job: LiveJob, isDue: IsDue): void {
  const order = orderFor(world, job, HERE);
  const { order: before } = partOf(job);
  if (order.attempt !== before.attempt || order.step !== before.step) change(world, job, { order });
  // A host that has no groups has no turn, and nothing to hold.
  if (order.step === "start" && job.spec.groups.length === 0) hold(world, job);
  keepUp(world, job, isDue);
  setAsking(world, job, order.step === "hold");
  if (!mayStart(job)) return;
  markStarted(world, job);
  const where = [
    ...(job.spec.groups.length > 0 ? [`on ${job.record.cluster}`] : []),
    `at ${job.definition.joint?.parties.join(", ")}`,
  ];
  run(world, job, { reason: "Started", message: `running ${where.join(", and ")}` });
}
