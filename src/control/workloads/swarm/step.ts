import type { Catalog } from "../../clusters/index.ts";
import { type IsDue, type Jobs, noteRefusal, queued } from "../../jobs/index.ts";
import type { Restore } from "../../restore/index.ts";
import { conditionOf } from "./condition.ts";
import { handOver } from "./items/handover.ts";
import { updateShares } from "./items/shares.ts";
import type { LiveSwarm } from "./live-swarm.ts";
import { keepRunning, noticeEnd } from "./member-tasks.ts";
import { stepRestoredSwarm } from "./restored.ts";
import { roll } from "./rollout.ts";
import { templateForNewcomers } from "./rollout-scaling.ts";
import type { Swarms } from "./swarms.ts";

export interface SwarmStepDeps {
  readonly jobs: Jobs;
  readonly swarms: Swarms;
  readonly catalog: Catalog;
  readonly restore: Restore;
}

/** Takes a swarm one step on. Any change touches the swarm's job, which is then reconciled again. */
export function stepSwarm({ jobs, swarms, catalog, restore }: SwarmStepDeps, swarm: LiveSwarm, isDue: IsDue): void {
  const { job, members } = swarm;
  const lastTasks = members.map(({ task }) => task);
  for (const member of members) noticeEnd(jobs, member);
  // A member's earlier tasks are no part of the job's count.
  if (Object.keys(job.record.ended).length > 0) job.derive(job.record, { ended: {} });
  const isHeld = stepRestoredSwarm(restore, swarm);
  if (!isHeld) stepJob(catalog, swarm);
  swarm.parties?.noticeSwarm(swarm);
  if (job.state === "Killed") return swarms.remove(swarm);
  if (!isHeld && (job.state === "Accepted" || job.state === "Running")) {
    roll(swarm, isDue);
    const template = templateForNewcomers(swarm);
    while (members.length < swarm.spec.replicas) swarm.addMember(template);
    for (const member of members) keepRunning(jobs, member, lastTasks[member.index], isDue);
    if (swarms.hosting.ensure(swarm) && !swarm.placing) {
      updateShares(swarm, isDue);
      handOver(swarm, isDue);
    }
  } else {
    for (const member of members) member.answerByMs = undefined;
  }
  const condition = conditionOf(swarm);
  if (condition.state !== swarm.record.state || condition.reason !== swarm.record.reason) {
    Object.assign(swarm.record, { state: condition.state, reason: condition.reason });
    swarm.note("Changed", condition);
    swarm.save();
  }
  for (const dependent of condition.state === "Ready" ? jobs.takeDependentsOf(job.id) : []) {
    dependent.update({ awaiting: dependent.record.awaiting.filter((entry) => entry.job !== job.id) });
    swarm.committer.wakeAfterCommit();
  }
}

/** The job never ends by itself, and is never rejected: a swarm that does not fit waits, and says why. */
function stepJob(catalog: Catalog, swarm: LiveSwarm): void {
  const { job } = swarm;
  const { record } = job;
  if (job.state === "New" && record.awaiting.length === 0) {
    job.update({ acceptedAtMs: job.nowMs });
    job.transition("Submit");
    job.transition("Accept", queued(job));
  } else if (job.state === "Accepted" && swarm.isPlaced) {
    job.update({ startedAtMs: record.startedAtMs ?? job.nowMs });
    job.transition("Run", { reason: "Started", message: `running on ${record.cluster}` });
  } else if ((job.state === "Running" || job.state === "Recovering") && shouldLeaveCluster(catalog, swarm)) {
    if (job.state === "Recovering") job.transition("Recovered", queued(job), "Running");
    noteRefusal(job);
    job.update({ cluster: undefined, recoverTo: undefined });
    swarm.hosting = undefined;
    job.transition("Resume", queued(job));
    job.transition("Requeue", queued(job));
  } else if (job.state === "Killing" && job.tasks.size === 0 && !swarm.isBeingHosted) {
    job.transition("Killed", { reason: record.reason ?? "Deleted", message: record.message ?? "" });
  }
}

/** A swarm's addresses are its cluster's, so it stays there unless nothing of it runs and nothing can. */
function shouldLeaveCluster(catalog: Catalog, swarm: LiveSwarm): boolean {
  const { cluster, definition } = swarm.job;
  if (swarm.isPlaced) return false;
  if (cluster?.record.spec.state !== "open") return true;
  const isTurnedAway = swarm.wanted.some(({ record }) => record.lastEnd?.reason === "Deferred");
  return isTurnedAway || !catalog.clustersFor(definition).includes(cluster.name);
}
