// What a change of size means for a rollout. A member's record stays when the swarm shrinks, and so does its trial.

import { formatDuration } from "../../../model/duration.ts";
import type { IsDue } from "../../jobs/index.ts";
import type { LiveSwarm, Member } from "./live-swarm.ts";
import { faultOf, isFailing, isOnTrial, startAfresh } from "./trial.ts";

/** Adjusts the trials and templates of the members that scaling adds or removes. Call it before the size changes. */
export function prepareResize(swarm: LiveSwarm, replicas: number): void {
  const { members, spec } = swarm;
  const { nowMs } = swarm.job;
  const isRolling = members.some(({ isUpdated }) => !isUpdated);
  for (const member of members.slice(replicas, spec.replicas)) {
    if (!isRolling || !member.isUpdated || !isFailing(member)) continue;
    member.record.rolledAtMs ??= nowMs;
    swarm.saveMember(member);
  }
  const template = templateForNewcomers(swarm);
  for (const member of members.slice(spec.replicas, replicas)) if (!isOnTrial(member)) startAfresh(member, template);
  // Not having been placed says nothing about a template, and at the new size the member may fit.
  for (const member of members.slice(Math.min(replicas, spec.replicas))) {
    if (isOnTrial(member) && member.record.failures === 0 && !member.task?.allocation) {
      startAfresh(member, swarm.record.template, nowMs);
    }
  }
}

/** While the newest template is in doubt, members that are added get one that has worked. */
export function templateForNewcomers(swarm: LiveSwarm): number {
  const isInDoubt = swarm.halt !== undefined || swarm.removed.some(isOnTrial);
  return (isInDoubt ? bestOutdated(swarm.members) : undefined)?.record.template ?? swarm.record.template;
}

/**
 * Gives the removed member that the rollout still waits for. One that has failed halts it. One that has not yet shown
 * anything goes on running as the canary, or else a member that works would have to try the template in its place.
 */
export function followRemoved(swarm: LiveSwarm, isDue: IsDue): Member | undefined {
  const { wanted } = swarm;
  const onTrial = swarm.removed.filter(isOnTrial);
  const hasMoreToRoll = wanted.some(({ isUpdated }) => !isUpdated);
  for (const member of onTrial) {
    if (wanted.length > 0 && !hasMoreToRoll) startAfresh(member, swarm.record.template);
    else if ((hasMoreToRoll || member.task?.allocation) && faultOf(member, isDue) !== undefined)
      recordFault(member, member);
  }
  const failed = hasMoreToRoll ? onTrial.find(({ record }) => record.failures > 0) : undefined;
  swarm.canary = hasMoreToRoll && !failed ? onTrial[0] : undefined;
  return failed ?? swarm.canary;
}

/** If scaling has left only members on which the new template failed, they get a removed member's template. */
export function keepOneWorking(swarm: LiveSwarm, isDue: IsDue): void {
  const { wanted } = swarm;
  const working = bestOutdated(swarm.removed);
  if (!working || wanted.some(({ isUpdated }) => !isUpdated)) return;
  const isFaulty = (member: Member): boolean =>
    (isOnTrial(member) || isFailing(member)) && faultOf(member, isDue) !== undefined;
  const faulty = wanted.find(isFaulty);
  if (!faulty || wanted.some((member) => member.isReady && !isFaulty(member))) return;
  const { template } = working.record;
  startAfresh(working, swarm.record.template, swarm.job.nowMs);
  recordFault(working, faulty);
  for (const member of wanted) startAfresh(member, template);
  swarm.note("Rolling", { message: `${faulty.name} gets its old template back, since no other member is left` });
}

function bestOutdated(members: readonly Member[]): Member | undefined {
  const outdated = members.filter(({ isUpdated }) => !isUpdated);
  return outdated.find(({ record }) => record.failures === 0) ?? outdated[0];
}

/** Stores a member's fault in a removed one, as a failure, since that outlasts its task. */
function recordFault(removed: Member, { record: { failures, lastEnd }, swarm }: Member): void {
  if (removed.record.failures > 0) return;
  const late = { reason: "NotReady", message: `it was not ready within ${formatDuration(swarm.ms("readyTimeout"))}` };
  Object.assign(removed.record, failures > 0 ? { failures, lastEnd } : { failures: 1, lastEnd: late });
  swarm.saveMember(removed);
}
