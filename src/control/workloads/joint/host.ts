// A joint job at its host: what the members say becomes the job's own state.

import { parseDuration } from "../../../model/duration.ts";
import { jobLifecycle } from "../../../model/lifecycles/job.ts";
import type { Report } from "../../../model/schemas/joint.ts";
import type { Scheduler } from "../../../scheduler/scheduler.ts";
import type { Committer } from "../../../store/committer.ts";
import type { HostRecord, MemberPartyRecord } from "../../../store/joint-records.ts";
import {
  areSameCounts,
  countTasks,
  failJob,
  type IsDue,
  killJob,
  type LiveJob,
  resumeJob,
  runJob,
  suspendJob,
} from "../../jobs/index.ts";
import {
  abortIfOver,
  callOff,
  confirm,
  firstLeaseMs,
  HERE,
  holdOrder,
  orderFor,
  phaseOf,
  requestHolds,
} from "./attempts.ts";
import { digestOfOffers, offerTo } from "./definition.ts";
import { JointJob } from "./joint-job.ts";
import { firstPart, followAttempt, hold, markStarted, mayStart, noteWhyWaiting, setRequesting } from "./part.ts";
import { adoptFromMember } from "./restored.ts";
import { abandonMirrored, countsAt, mirror } from "./summaries.ts";
import { inWords, whyAwaitingHold, whyNotReady } from "./waiting.ts";

/** Takes the host's step of the protocol. Returns whether the job may take its batch step too. */
export function stepHost(scheduler: Scheduler, job: JointJob, isDue: IsDue): boolean {
  keepOffersCurrent(job);
  noticeLostLinks(job);
  const isRefused = !job.isEnding && takeVerdicts(job);
  if (job.isEnding) return haveAllStopped(job, isDue);
  followOwnOrder(job, isDue);
  if (isRefused) return job.state === "Resuming";
  followPauses(job);
  if (job.state === "Suspended") callOff(job, "the job was suspended");
  else if (job.state === "New") return job.record.awaiting.length > 0 || awaitApprovals(job);
  else if (!abortIfOver(job)) advance(scheduler, job, isDue);
  if (job.record.retriesSpent > job.spec.retries) {
    failJob(job, { reason: "TaskFailed", message: "a party's tasks failed more often than the job's retries allow" });
  }
  if (job.isEnding) return false;
  followOwnOrder(job, isDue);
  // With nothing left to run here, the batch step would take the job for finished.
  return !(job.isEmpty && !job.record.failure && (job.state === "Accepted" || job.state === "Running"));
}

/** Takes in a member's report. A member can speak only of its own part, and only of a job that it is in. */
export function hear(
  committer: Committer,
  job: LiveJob | undefined,
  party: string,
  { tasks, ...report }: Report,
): void {
  if (!(job instanceof JointJob) || job.record.finishedAtMs !== undefined) return;
  const host = job.record.joint;
  const member = host?.members.find((each) => each.party === party && !each.isGone);
  if (!host || !member || report.revision !== host.revision || report.attempt > host.attempt) return;
  job.updateIn(member, { report });
  if (report.attempt === host.attempt && report.phase === "started") adoptFromMember(job, party);
  if (host.hasStarted) mirror(committer, job, member, tasks);
}

/** Sends each member its part and its order, and notes the counts of tasks at each party. */
export function tellMembers(committer: Committer, job: JointJob): void {
  const { host, record, definition } = job;
  const { revision } = host;
  const hasEnded = jobLifecycle.isFinal(job.state);
  const ownCounts = countTasks(job);
  if (!areSameCounts(ownCounts, host.ownCounts)) job.derive(host, { ownCounts });
  for (const member of host.members) {
    const { party, isGone } = member;
    const counts = countsAt(job, member);
    if (!areSameCounts(counts, member.counts)) job.derive(member, { counts });
    if (hasEnded) abandonMirrored(committer, job, member);
    const terms = { revision, offer: offerTo(party, record.name, definition), order: orderFor(job, party) };
    if (!isGone) job.parties?.send(party, job.id, hasEnded ? undefined : terms);
  }
}

function keepOffersCurrent(job: JointJob): void {
  const { record, definition } = job;
  const digest = digestOfOffers(definition);
  if (record.joint?.digest === digest) return;
  const members = definition.joint?.parties.map((party): MemberPartyRecord => ({ party, tasks: [] })) ?? [];
  if (record.joint) {
    callOff(job, "the job was changed, and must be approved again");
    return job.updateHost({ revision: record.joint.revision + 1, digest, members });
  }
  job.update({ joint: { attempt: 1, step: "hold", revision: 1, digest, asked: [], lapses: 0, setbacks: 0, members } });
  job.update({ part: firstPart(orderFor(job, HERE)) });
}

function noticeLostLinks(job: JointJob): void {
  for (const member of job.host.members) {
    if (member.isGone || job.parties?.member(member.party)) continue;
    job.updateIn(member, { isGone: true });
    if (!job.isEnding) killJob(job, { reason: "LinkRemoved", message: `the link with ${member.party} was removed` });
  }
}

/** Applies a member's rejection, failure or cancellation to the job. Returns whether a member has rejected it. */
function takeVerdicts(job: JointJob): boolean {
  const { members, hasStarted } = job.host;
  for (const { party, report } of members) {
    const { state, reason = "PartyFailed", exitCode } = report ?? {};
    if (!report || job.isEnding) continue;
    if (state === "Killing" || state === "Killed") {
      const cause = reason === "Cancelled" ? "" : `: ${inWords(report)}`;
      killJob(job, { reason: "Cancelled", message: `cancelled at ${party}${cause}` });
    } else if (state === "Failing" || state === "Failed" || (state === "Rejected" && hasStarted)) {
      failJob(job, { reason, exitCode, message: `it failed at ${party}: ${inWords(report)}` });
    } else if (state === "Rejected") {
      const message = `${job.record.name} was rejected by ${party}: ${inWords(report)}`;
      if (job.accepts("Reject") && job.tasks.size === 0) job.transition("Reject", { reason, message });
      else callOff(job, message);
      return true;
    }
  }
  return false;
}

/** No party can be running before the host has ordered a start, so until then none is waited for. */
function haveAllStopped(job: JointJob, isDue: IsDue): boolean {
  const { members, hasStarted, forcedAtMs } = job.host;
  if (!hasStarted) return true;
  const going = members.filter(({ report, isGone }) => !isGone && !(report && jobLifecycle.isFinal(report.state)));
  if (forcedAtMs === undefined) return going.length === 0;
  // A member that answers may still never stop, as when its own cluster cannot be reached.
  const isLate = isDue(forcedAtMs + job.gracePeriodMs + firstLeaseMs(job));
  return isLate || going.every(({ party }) => job.parties?.member(party)?.state !== "Synced");
}

/** Returns a member that has suspended the job itself. The host may have done so too, before it heard of that. */
export function pausedAt({ members }: HostRecord): string | undefined {
  return members.find(({ report }) => report?.isPaused)?.party;
}

function followPauses(job: JointJob): void {
  const { suspendedBy } = job.host;
  const party = pausedAt(job.host);
  const message = `suspended at ${party}, which alone can resume it`;
  if (party !== undefined && job.state !== "Suspended") {
    job.updateHost({ suspendedBy: party });
    suspendJob(job, message);
  } else if (suspendedBy !== undefined && party !== suspendedBy) {
    job.updateHost({ suspendedBy: party });
    if (party !== undefined) noteWhyWaiting(job, { reason: "Suspended", message });
    else if (job.state === "Suspended") resumeJob(job, `resumed at ${suspendedBy}`);
  }
  if (job.state === "Suspended") job.updateHost({ sinceMs: undefined });
}

function awaitApprovals(job: JointJob): boolean {
  const why = whyNotReady(job);
  if (why) noteWhyWaiting(job, why);
  return !why;
}

function advance(scheduler: Scheduler, job: JointJob, isDue: IsDue): void {
  const { step, backoff, asked } = job.host;
  if (step === "start") return confirm(job, isDue);
  if (step === "go") return conclude(job);
  if (job.state !== "Accepted" && job.state !== "Reserving") return;
  const isBackingOff = backoff && !isDue(backoff.untilMs);
  const obstacle = isBackingOff
    ? { reason: "Backoff", message: backoff.message }
    : asked.length === 0 && whyNotReady(job);
  if (!obstacle) requestHolds(job, isDue);
  if (job.host.step !== "hold") return;
  const why = obstacle || whyAwaitingHold(job);
  if (why) noteWhyWaiting(job, why);
  checkTimeout(scheduler, job, isDue);
}

/** The gang timeout counts from when the job began to try, and not from each attempt. */
function checkTimeout(scheduler: Scheduler, job: JointJob, isDue: IsDue): void {
  const { gangTimeout } = job.spec;
  if (gangTimeout === undefined) return;
  const { sinceMs = job.record.acceptedAtMs ?? 0 } = job.host;
  job.updateHost({ sinceMs });
  if (!isDue(sinceMs + parseDuration(gangTimeout))) return;
  const cause = scheduler.explain(job.id)?.message ?? job.record.message;
  failJob(job, { reason: "GangTimeout", message: `it could not start whole within ${gangTimeout} (${cause})` });
}

function conclude(job: JointJob): void {
  const isDone = holdOrder(job).every((party) => phaseOf(job, party).phase === "done");
  if (isDone && job.state === "Running") job.transition("Complete");
}

function followOwnOrder(job: JointJob, isDue: IsDue): void {
  const order = orderFor(job, HERE);
  const { order: before } = job.part;
  if (order.attempt !== before.attempt || order.step !== before.step) job.updatePart({ order });
  // A host that has no groups has no turn, and nothing to hold.
  if (order.step === "start" && job.spec.groups.length === 0) hold(job);
  followAttempt(job, isDue);
  setRequesting(job, order.step === "hold");
  if (!mayStart(job)) return;
  markStarted(job);
  const here = job.spec.groups.length > 0 ? `on ${job.record.cluster}, and ` : "";
  runJob(job, { reason: "Started", message: `running ${here}at ${job.definition.joint?.parties.join(", ")}` });
}
