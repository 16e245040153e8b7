// What a person can do to a swarm that exists, other than apply it.

import type { Actor } from "../../../../auth/actor.ts";
import { MusterError } from "../../../../model/errors.ts";
import { LIMITS } from "../../../../model/limits.ts";
import { checkMayDrive } from "../../../access/index.ts";
import type { Catalog } from "../../../clusters/index.ts";
import { giveUpOn, isReachable, type Jobs, killJob } from "../../../jobs/index.ts";
import { checkRoomToScale, recountSwarm } from "../footprint.ts";
import type { LiveSwarm } from "../live-swarm.ts";
import { releaseSwarm } from "../restored.ts";
import { prepareResize } from "../rollout-scaling.ts";

export function refuseIfBeingDeleted({ name, isBeingDeleted }: LiveSwarm): void {
  if (!isBeingDeleted) return;
  throw new MusterError("Conflict", `swarm ${name} is being deleted; its name is free once its members have ended`);
}

export function scaleSwarm(
  { catalog, jobs }: { catalog: Catalog; jobs: Jobs },
  actor: Actor,
  swarm: LiveSwarm,
  replicas: number,
): void {
  refuseIfBeingDeleted(swarm);
  if (replicas > LIMITS.members) throw new MusterError("Invalid", `a swarm has at most ${LIMITS.members} members`);
  if (replicas > swarm.spec.replicas || swarm.job.record.restored) checkMayDrive(catalog, actor, swarm.job);
  if (replicas > swarm.spec.replicas) checkRoomToScale(jobs, swarm, replicas);
  releaseSwarm(swarm.job);
  if (replicas === swarm.spec.replicas) return;
  swarm.note("Scaled", { message: `from ${swarm.spec.replicas} to ${replicas}, by ${actor.user}` });
  resize(swarm, replicas);
  recountSwarm(jobs, swarm);
}

export function resize(swarm: LiveSwarm, replicas: number): void {
  const { record, job } = swarm;
  prepareResize(swarm, replicas);
  record.spec = { ...record.spec, replicas };
  swarm.save();
  // The job's size only says which tasks it may have had, so it never shrinks.
  if (replicas <= job.group(0).replicas) return;
  const groups = job.spec.groups.map((group) => ({ ...group, replicas }));
  job.revise({ ...job.definition, spec: { ...job.spec, groups } });
}

/** The swarm goes once its members have ended. `force` gives up on those that cannot be reached. */
export function deleteSwarm(jobs: Jobs, actor: Actor, { job }: LiveSwarm, force: boolean): void {
  job.update({ deleteWhenDone: true });
  killJob(job, { reason: "Deleted", message: `deleted by ${actor.user}` });
  for (const task of force ? [...job.tasks] : []) {
    if (!isReachable(task)) giveUpOn(jobs, task, `it could not be reached, and ${actor.user} gave it up`);
  }
}
