import type { IsDue } from "../../jobs/deadlines.ts";
import { noticeReady } from "../../jobs/dependencies.ts";
import { moveJob } from "../../jobs/moves.ts";
import type { World } from "../../world.ts";
import { conditionOf } from "./condition.ts";
import { handOver } from "./items/handover.ts";
import { updateShares } from "./items/shares.ts";
import type { LiveSwarm } from "./live-swarm.ts";
import { keepRunning, noticeEnd } from "./member-tasks.ts";
import { stepRestoredSwarm } from "./restored.ts";
import { roll } from "./rollout.ts";
import { templateForNewcomers } from "./rollout-scaling.ts";

/** Takes a swarm one step on. Whatever changes it touches its job, so it comes here again. */
export function stepSwarm(world: World, swarm: LiveSwarm, isDue: IsDue): void {
  const { job, members } = swarm;
  const lastTasks = members.map(({ task }) => task);
  for (const member of members) noticeEnd(world, member);
  // A member's earlier tasks are no part of the job's count.
  job.record.ended = {};
  const isHeld = stepRestoredSwarm(world, swarm);
  if (!isHeld) stepJob(world, swarm);
  world.parties?.noticeSwarm(swarm);
  if (job.state === "Killed") return world.swarms.remove(swarm);
  if (!isHeld && (job.state === "Accepted" || job.state === "Running")) {
    roll(world, swarm, isDue);
    const template = templateForNewcomers(swarm);
    while (members.length < swarm.spec.replicas) swarm.addMember(template);
    for (const member of members) keepRunning(world, member, lastTasks[member.index], isDue);
    if (world.swarms.hosting.ensure(swarm) && !swarm.placing) {
      updateShares(world, swarm, isDue);
      handOver(world, swarm, isDue);
    }
  } else {
    for (const member of members) member.answerByMs = undefined;
  }
  const condition = conditionOf(world, swarm);
  if (condition.state !== swarm.record.state || condition.reason !== swarm.record.reason) {
    Object.assign(swarm.record, { state: condition.state, reason: condition.reason });
    swarm.note("Changed", condition);
    swarm.save();
  }
  if (condition.state === "Ready") noticeReady(world, job);
}

/** The job never ends by itself, and is never rejected: a swarm that does not fit waits, and says why. */
function stepJob(world: World, swarm: LiveSwarm): void {
  const { job } = swarm;
  const { record } = job;
  const queued = { reason: "Queued", message: `in queue ${record.queue}` };
  if (job.state === "New" && record.awaiting.length === 0) {
    record.acceptedAtMs = world.clock.now();
    moveJob(world, job, "Submit");
    moveJob(world, job, "Accept", queued);
  } else if (job.state === "Accepted" && swarm.hasRoom) {
    record.startedAtMs ??= world.clock.now();
    moveJob(world, job, "Run", { reason: "Started", message: `running on ${record.cluster}` });
  } else if ((job.state === "Running" || job.state === "Recovering") && shouldLeaveCluster(world, swarm)) {
    if (job.state === "Recovering") moveJob(world, job, "Recovered", queued, "Running");
    record.refusedBy = [...(record.refusedBy ?? []).filter((name) => name !== record.cluster), record.cluster ?? ""];
    record.cluster = record.recoverTo = swarm.hosting = undefined;
    moveJob(world, job, "Resume", queued);
    moveJob(world, job, "Requeue", queued);
  } else if (job.state === "Killing" && job.tasks.size === 0 && !swarm.isBeingHosted) {
    moveJob(world, job, "Killed", { reason: record.reason ?? "Deleted", message: record.message ?? "" });
  }
}

/** Its addresses are its cluster's, so it stays there unless nothing of it runs and nothing can. */
function shouldLeaveCluster(world: World, swarm: LiveSwarm): boolean {
  const { record, definition } = swarm.job;
  const link = world.clusters.link(record.cluster);
  if (swarm.hasRoom) return false;
  if (link?.record.spec.state !== "open") return true;
  const isTurnedAway = swarm.wanted.some(({ record }) => record.lastEnd?.reason === "Deferred");
  return isTurnedAway || !world.clusters.catalog.clustersFor(definition).includes(link.name);
}
