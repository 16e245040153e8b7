// What a person can do to a swarm that exists, other than apply it.

import type { Actor } from "../../../../auth/actor.ts";
import { MusterError, passes } from "../../../../model/errors.ts";
import { LIMITS } from "../../../../model/limits.ts";
import type { Allowed } from "../../../../model/schemas/allowed.ts";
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

/** A copy is kept at the version that its host asked for, so any other change would be undone. */
export function refuseIfCopy(actor: Actor, swarm: LiveSwarm): void {
  const origin = swarm.parties?.originOf(swarm);
  if (!origin || actor.user === swarm.job.record.owner) return;
  const advice = `to stop it here: muster delete swarm ${swarm.name}`;
  throw new MusterError(
    "Conflict",
    `swarm ${swarm.name} runs for ${origin.host}, which alone can change it; ${advice}`,
  );
}

/** Returns the sizes that `scaleSwarm` takes from this actor, unless there is only the present one. */
export function sizesOfSwarm(catalog: Catalog, actor: Actor, swarm: LiveSwarm): Allowed["scalable"] {
  if (swarm.isBeingDeleted || !passes(() => refuseIfCopy(actor, swarm))) return [];
  if (passes(() => checkMayDrive(catalog, actor, swarm.job))) return [{ least: 0, most: LIMITS.members }];
  return swarm.job.record.restored || swarm.spec.replicas === 0 ? [] : [{ least: 0, most: swarm.spec.replicas }];
}

export function scaleSwarm(
  { catalog, jobs }: { catalog: Catalog; jobs: Jobs },
  actor: Actor,
  swarm: LiveSwarm,
  replicas: number,
): void {
  refuseIfBeingDeleted(swarm);
  refuseIfCopy(actor, swarm);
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
