// Says in a word and a sentence how a swarm is, and how each of its members is.

import { formatDuration } from "../../../model/duration.ts";
import type { SwarmMember } from "../../../model/schemas/swarm.ts";
import { plural } from "../../../model/wording.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { LiveSwarm, Member } from "./live-swarm.ts";
import { type SwarmCondition, withParties } from "./parties.ts";
import { isOnTrial } from "./trial.ts";

type MemberCondition = Partial<Reason> & Pick<SwarmMember, "state">;

/** This stands in for the scheduler's reason, which is costly, so only callers that show it pass it in. */
const QUEUED: Reason = { reason: "Queued", message: "waits for room" };

export function conditionOf(swarm: LiveSwarm, unplaced = QUEUED): SwarmCondition {
  return withParties(swarm, conditionHere(swarm, unplaced));
}

function conditionHere(swarm: LiveSwarm, unplaced: Reason): SwarmCondition {
  const { job, wanted, members, halt, spec } = swarm;
  const { reason = "", message = "" } = job.record;
  const about = (member: Member): Reason => {
    const { state, reason = state, message } = conditionOfMember(member, unplaced);
    return { reason, message: `${member.name}: ${message ?? state.toLowerCase()}` };
  };
  const stuck = members.find((member) => member.isCutOff);
  if (swarm.isBeingDeleted) return { state: "Deleting", ...(stuck ? about(stuck) : { reason, message }) };
  if (job.state === "Recovering") return { state: "Unknown", reason, message };
  if (job.record.restored === "released") {
    return { state: "Changing", reason: "Restored", message: "its members are stopped, and start once all have ended" };
  }
  if (job.record.restored) {
    const advice = `to restart its members as the backup has them: muster confirm swarm ${swarm.name}`;
    const doubt = "it may have been changed or deleted since the backup";
    return { state: "Waiting", reason: "Restored", message: `${doubt}; ${advice}` };
  }
  if (job.state === "New") {
    return { state: "Waiting", ...(reason === "DependencyUnmet" ? { reason, message } : swarm.whyAwaiting()) };
  }
  if (halt) {
    const rolled = wanted.find((member) => isOnTrial(member) && !member.isReady);
    const detail = rolled?.record.failures === 0 ? ` (${conditionOfMember(rolled, unplaced).message})` : "";
    return { state: "Halted", ...halt, message: `${halt.message}${detail}; the other members stay as they are` };
  }
  const updated = wanted.filter(isUpToDate).length;
  const ready = `${wanted.filter(({ isReady }) => isReady).length} of ${plural(spec.replicas, "member")} ready`;
  const { isDone, problem } = swarm.hosting ?? {};
  if (isDone && problem) return { state: "Changing", reason: "NoService", message: `${ready}; ${problem}` };
  if (swarm.canary) {
    const waits = `${swarm.canary.name} goes once it has shown whether the new template works`;
    return { state: "Changing", reason: "Rolling", message: `${ready}; ${waits}` };
  }
  if (updated < wanted.length || wanted.some(isOnTrial)) {
    return { state: "Changing", reason: "Rolling", message: `${ready}, ${updated} with the new template` };
  }
  const unsettled = stuck ?? members.find(({ isWanted, isReady, task }) => (isWanted ? !isReady : task));
  if (unsettled) {
    const why = about(unsettled);
    return { state: swarm.isPlaced ? "Changing" : "Waiting", ...why, message: `${ready}; ${why.message}` };
  }
  const itemCount = swarm.items.items.length;
  const items = plural(itemCount, "item");
  if (spec.replicas === 0) {
    const unowned = itemCount > 0 ? `, so nobody holds its ${items}` : "";
    return { state: "Idle", reason: "NoMembers", message: `it has no members${unowned}` };
  }
  if (problem) return { state: "Changing", reason: "NoAddress", message: `${ready}; ${problem}` };
  if (!isDone || !wanted.every(isSettled)) {
    return { state: "Changing", reason: "Handover", message: `${ready}; items are changing hands` };
  }
  const surplus = itemCount > 0 ? spec.replicas - itemCount : 0;
  const held = itemCount > 0 ? `, holding ${items}` : "";
  return { state: "Ready", reason: "AllReady", message: `${ready}${held}${surplus > 0 ? `; ${surplus} spare` : ""}` };
}

export function isUpToDate({ isUpdated, runsAnotherTemplate }: Member): boolean {
  return isUpdated && !runsAnotherTemplate;
}

function isSettled({ record, difference, swarm }: Member): boolean {
  const hasItsShare = record.hasShare || swarm.items.items.length === 0;
  return hasItsShare && !record.owesAnswer && difference.gains.length + difference.losses.length === 0;
}

export function conditionOfMember(member: Member, unplaced = QUEUED): MemberCondition {
  const { task, record, swarm, name } = member;
  const { state, reason, message, notBeforeMs = 0, startedAtMs, node } = task?.record ?? {};
  if (member.isCutOff) {
    const advice = `if it is switched off, run: muster kill ${swarm.name} --task ${name} --force`;
    const held = member.heldCount > 0 ? `, and it keeps its ${plural(member.heldCount, "item")}` : "";
    const why = { reason: "NodeUnreachable", message: `its node, ${node}, does not answer${held}; ${advice}` };
    return { state: member.isStopping ? "Stopping" : "Running", ...why };
  }
  if (state === "Killing") return { state: "Stopping", reason, message };
  if (state === "Pending") {
    const wait = formatDuration(Math.ceil(Math.max(notBeforeMs - swarm.job.nowMs, 1) / 1000) * 1000);
    return { state: "Waiting", reason: "Backoff", message: `${message}; it starts again in ${wait}` };
  }
  if (state === "Allocated") {
    const { isDone, problem } = swarm.hosting ?? {};
    if (!isDone && problem !== undefined) return { state: "Starting", reason: "NoAddress", message: problem };
    if (!isDone || swarm.placing) return { state: "Starting", reason: "Starting", message: `it has room on ${node}` };
    return { state: "Starting", reason: "Handover", message: "waits for others to give up its items" };
  }
  if (state !== "Bound") {
    if (record.lastEnd?.reason !== "Preempted") return { state: "Waiting", ...unplaced };
    return { state: "Waiting", reason: "Preempted", message: `${record.lastEnd.message}; now ${unplaced.message}` };
  }
  if (startedAtMs === undefined) {
    return { state: "Starting", reason: reason ?? "Starting", message: message ?? `it is starting on ${node}` };
  }
  if (!member.isReady) {
    const why = member.template.ready ? "it has not passed its ready probe" : "its cluster does not report it ready";
    return { state: "Running", reason: "NotReady", message: why };
  }
  if (!record.owesAnswer) return { state: "Running" };
  return { state: "Running", reason: "Handover", message: `it has yet to acknowledge version ${record.version}` };
}
