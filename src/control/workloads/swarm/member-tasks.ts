// Keeps a task going for each member that is wanted, and for no other.

import { backoffMs } from "../../../runtime/backoff.ts";
import { giveUpOn, type IsDue, type Jobs, type LiveTask } from "../../jobs/index.ts";
import { keepAllocation } from "./allocations.ts";
import { releaseAll } from "./items/handover.ts";
import type { Member } from "./live-swarm.ts";

export const RESTART = { firstMs: 1000, longestMs: 5 * 60_000 };
/** A run that lasted this long was a good one, and its end starts the backoff anew. */
const STEADY_MS = 60_000;
const PLANNED_ENDS = new Set(["Handover", "Rollout", "Cancelled", "Restored"]);
const BLAMELESS_ENDS = new Set(["Preempted", "Evicted"]);
/** With this taint, a person says that a Kubernetes node is switched off. */
const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

export function noteReadiness(member: Member, isReady: boolean): void {
  if (isReady === (member.record.readySinceMs !== undefined)) return;
  member.record.readySinceMs = isReady ? member.swarm.job.nowMs : undefined;
  if (isReady) member.record.lastEnd = undefined;
  member.swarm.saveMember(member);
  if (!member.isStopping) member.swarm.note(isReady ? "MemberReady" : "MemberNotReady", { message: member.name });
}

/** If the member's task has ended, its items are free. */
export function noticeEnd(jobs: Jobs, member: Member): void {
  const { task, record, swarm } = member;
  if (!task) return;
  const { node } = member;
  if (node?.unreachable && node.traits?.taints?.some(({ key }) => key === OUT_OF_SERVICE)) {
    giveUpOn(jobs, task, `its node, ${node.name}, is out of service`);
  }
  const { reason = "Exited", message = "exited with code 0", startedAtMs, finishedAtMs } = task.record;
  if (finishedAtMs === undefined) return;
  releaseAll(member);
  member.task = member.stoppingSinceMs = record.task = record.readySinceMs = undefined;
  swarm.saveMember(member);
  // How a removed member had fared with its template is still of use to the rollout.
  if (reason === "ScaledDown") return;
  if (finishedAtMs - (startedAtMs ?? finishedAtMs) >= STEADY_MS) record.failures = 0;
  if (reason === "Rollout" && record.rolledAtMs !== undefined) record.rolledAtMs = swarm.job.nowMs;
  record.lastEnd = PLANNED_ENDS.has(reason) ? undefined : { reason, message };
  if (record.lastEnd && !BLAMELESS_ENDS.has(reason)) record.failures++;
  if (startedAtMs !== undefined) record.restarts++;
}

/** `last` is the task that the member had when this step began. */
export function keepRunning(jobs: Jobs, member: Member, last: LiveTask | undefined, isDue: IsDue): void {
  const { task } = member;
  // The member holds no items yet. Once bound it might be running, and its items would wait for the node.
  if (task?.state === "Allocated" && member.isCutOff) {
    task.stop("Evicted", `its node, ${task.record.node}, does not answer`);
  }
  // A live member is asked for its items first, which is quicker than waiting for it to end.
  if (task && member.isLeaving && !(member.isLive && member.heldCount > 0)) {
    if (member.shouldRun) task.stop("Rollout", "the swarm has a new template");
    else task.stop("ScaledDown", `the swarm was scaled to ${member.swarm.spec.replicas}`);
    noticeEnd(jobs, member);
  }
  if (!member.task && member.shouldRun) makeNext(member);
  if (member.task?.state === "Pending" && isDue(member.task.record.notBeforeMs ?? 0)) {
    member.task.transition("Submit");
    if (last && last !== member.task) keepAllocation(last, member.task);
    member.swarm.committer.wakeAfterCommit();
  }
}

function makeNext(member: Member): void {
  const { record, swarm } = member;
  const { index, failures, lastEnd, template } = record;
  const backsOff = lastEnd && !BLAMELESS_ENDS.has(lastEnd.reason) && failures > 0;
  const notBeforeMs = backsOff ? swarm.job.nowMs + backoffMs(RESTART, failures) : undefined;
  record.attempt = Math.max(record.attempt + 1, swarm.job.record.attemptFloor ?? 0);
  const next = { index, attempt: record.attempt, state: "New", retriesSpent: failures, notBeforeMs } as const;
  member.task = swarm.job.makeTask(template, { ...next, position: template });
  record.task = member.task.record.id;
  member.task.transition("Init", backsOff ? { reason: "Backoff", message: lastEnd.message } : {});
  swarm.saveMember(member);
}
