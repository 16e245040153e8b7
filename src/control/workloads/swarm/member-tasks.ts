// Keeps a task going for each member that is wanted, and for no other.
import { backoffMs } from "../../../runtime/backoff.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveTask } from "../../jobs/live-job.ts";
import { makeTask, moveTask } from "../../jobs/moves.ts";
import { stopTask } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { abandonTask } from "../batch/retries.ts";
import { keepRoom } from "./allocations.ts";
import { releaseAll } from "./items/handover.ts";
import type { Member } from "./member.ts";

export const RESTART = { firstMs: 1000, longestMs: 5 * 60_000 };
/** A run that lasted this long was a good one, and its end starts the backoff anew. */
const STEADY_MS = 60_000;
const PLANNED_ENDS = new Set(["Handover", "Rollout", "Cancelled", "Restored"]);
const BLAMELESS_ENDS = new Set(["Preempted", "Evicted"]);
/** With this taint, a person says that a Kubernetes node is switched off. */
const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

export function noteReadiness(world: World, task: LiveTask, isReady: boolean): void {
  const member = world.swarms.memberOf(task);
  if (member?.task !== task || isReady === (member.record.readySinceMs !== undefined)) return;
  member.record.readySinceMs = isReady ? world.clock.now() : undefined;
  if (isReady) member.record.lastEnd = undefined;
  member.swarm.saveMember(member);
  if (!member.isStopping) member.swarm.note(isReady ? "MemberReady" : "MemberNotReady", { message: member.name });
}

/** Takes it that the task has ended, with no word from it. Should it turn up again, it is stopped. */
export function giveUpOn(world: World, task: LiveTask, why: string): void {
  world.clusters.link(task.record.cluster)?.dispatcher?.stopStray(task.record.id);
  abandonTask(world, task, why);
}

/** If the member's task has ended, its items are free. */
export function noticeEnd(world: World, member: Member): void {
  const { task, record, swarm } = member;
  if (!task) return;
  const node = swarm.nodeOf(member);
  if (node?.unreachable && node.traits?.taints?.some(({ key }) => key === OUT_OF_SERVICE)) {
    giveUpOn(world, task, `its node, ${node.name}, is out of service`);
  }
  const { reason = "Exited", message = "exited with code 0", startedAtMs, finishedAtMs } = task.record;
  if (finishedAtMs === undefined) return;
  releaseAll(world, member);
  member.task = member.stoppingSinceMs = record.task = record.readySinceMs = undefined;
  swarm.saveMember(member);
  // How a removed member had fared with its template is still of use to the rollout.
  if (reason === "ScaledDown") return;
  if (finishedAtMs - (startedAtMs ?? finishedAtMs) >= STEADY_MS) record.failures = 0;
  if (reason === "Rollout" && record.rolledAtMs !== undefined) record.rolledAtMs = world.clock.now();
  record.lastEnd = PLANNED_ENDS.has(reason) ? undefined : { reason, message };
  if (record.lastEnd && !BLAMELESS_ENDS.has(reason)) record.failures++;
  if (startedAtMs !== undefined) record.restarts++;
}

/** `last` is the task that the member had when this step began. */
export function keepRunning(world: World, member: Member, last: LiveTask | undefined, isDue: IsDue): void {
  const { task } = member;
  // It holds nothing yet. Once bound it might be running, and its items would wait for the node.
  if (task?.record.state === "Allocated" && member.isCutOff) {
    stopTask(world, task, "Evicted", `its node, ${task.record.node}, does not answer`);
  }
  // A live member is asked for its items first, which is quicker than waiting for it to end.
  if (task && member.isLeaving && !(member.isLive && member.heldCount > 0)) {
    if (member.shouldRun) stopTask(world, task, "Rollout", "the swarm has a new template");
    else stopTask(world, task, "ScaledDown", `the swarm was scaled to ${member.swarm.spec.replicas}`);
    noticeEnd(world, member);
  }
  if (!member.task && member.shouldRun) makeNext(world, member);
  if (member.task?.record.state === "Pending" && isDue(member.task.record.notBeforeMs ?? 0)) {
    moveTask(world, member.task, "Submit");
    if (last && last !== member.task) keepRoom(world, last, member.task);
    // A pass may be over already for this turn.
    world.ledger.afterCommit(() => world.ledger.wake());
  }
}

function makeNext(world: World, member: Member): void {
  const { record, swarm } = member;
  const { index, failures, lastEnd, template } = record;
  const backsOff = lastEnd && !BLAMELESS_ENDS.has(lastEnd.reason) && failures > 0;
  const notBeforeMs = backsOff ? world.clock.now() + backoffMs(RESTART, failures) : undefined;
  record.attempt = Math.max(record.attempt + 1, swarm.job.record.attemptFloor ?? 0);
  const next = { index, attempt: record.attempt, state: "New", retriesSpent: failures, notBeforeMs } as const;
  member.task = makeTask(world, swarm.job, template, { ...next, position: template });
  record.task = member.task.record.id;
  moveTask(world, member.task, "Init", backsOff ? { reason: "Backoff", message: lastEnd.message } : {});
  swarm.saveMember(member);
}
