// What a person can do to a swarm that exists, other than apply it.

import { MusterError } from "../../../../model/errors.ts";
import { LIMITS } from "../../../../model/limits.ts";
import { checkMayDrive } from "../../../access/powers.ts";
import { isReachable } from "../../../commands/actions.ts";
import { noSuch } from "../../../jobs/lookup.ts";
import { killJob } from "../../../jobs/stopping.ts";
import type { Actor, World } from "../../../world.ts";
import type { LiveSwarm } from "../live-swarm.ts";
import { giveUpOn } from "../member-tasks.ts";
import { releaseSwarm } from "../restored.ts";
import { prepareResize } from "../rollout-scaling.ts";

export function requireSwarm(world: World, reference: string): LiveSwarm {
  const swarm = world.swarms.find(reference);
  if (swarm) return swarm;
  throw noSuch("swarm", reference, world.swarms.byName.keys());
}

export function refuseIfBeingDeleted({ name, isBeingDeleted }: LiveSwarm): void {
  if (!isBeingDeleted) return;
  throw new MusterError("Conflict", `swarm ${name} is being deleted; its name is free once its members have ended`);
}

export function scaleSwarm(world: World, actor: Actor, swarm: LiveSwarm, replicas: number): void {
  refuseIfBeingDeleted(swarm);
  if (replicas > LIMITS.members) throw new MusterError("Invalid", `a swarm has at most ${LIMITS.members} members`);
  if (replicas > swarm.spec.replicas || swarm.job.record.restored)
    checkMayDrive(world.clusters.catalog, actor, swarm.job);
  releaseSwarm(world, swarm);
  if (replicas === swarm.spec.replicas) return;
  swarm.note("Scaled", { message: `from ${swarm.spec.replicas} to ${replicas}, by ${actor.user}` });
  resize(world, swarm, replicas);
}

export function resize(world: World, swarm: LiveSwarm, replicas: number): void {
  const { record, job } = swarm;
  prepareResize(world, swarm, replicas);
  record.spec = { ...record.spec, replicas };
  swarm.save();
  // The job's size only says which tasks it may have had, so it never shrinks.
  if (replicas <= job.group(0).replicas) return;
  const groups = job.spec.groups.map((group) => ({ ...group, replicas }));
  job.definition = { ...job.definition, spec: { ...job.spec, groups } };
  world.ledger.changes.definitions.set(job.id, job.definition);
}

/** Stops its members, and goes once they have ended. `force` gives up on those that cannot be reached. */
export function deleteSwarm(world: World, actor: Actor, { job }: LiveSwarm, force: boolean): void {
  job.record.deleteWhenDone = true;
  killJob(world, job, { reason: "Deleted", message: `deleted by ${actor.user}` });
  for (const task of force ? [...job.tasks] : []) {
    if (!isReachable(world, task)) giveUpOn(world, task, `it could not be reached, and ${actor.user} gave it up`);
  }
}
