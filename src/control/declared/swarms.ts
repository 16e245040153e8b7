import { MusterError } from "../../model/errors.ts";
import type { ValidSwarm } from "../../model/schemas/swarm.ts";
import { plainActor } from "../access/actor.ts";
import { createJob, type Predecessors, planJob } from "../planning/new-jobs.ts";
import type { LiveSwarm } from "../workloads/swarm/live-swarm.ts";
import { deleteSwarm, refuseIfBeingDeleted } from "../workloads/swarm/requests/actions.ts";
import { admitSwarm, asSwarm, jobManifestOf, planSwarmUpdate } from "../workloads/swarm/requests/declare.ts";
import { viewSwarm } from "../workloads/swarm/requests/view.ts";
import type { World } from "../world.ts";
import { admitted, edited } from "./confinement.ts";
import { actorOf, type Declaration, type Keeper } from "./keeper.ts";
import { predecessorsOf } from "./predecessors.ts";

export const swarmKeeper: Keeper<ValidSwarm> = {
  refreshMs: 5000,

  async prepare(world, declaration) {
    const { made } = declaration;
    const swarm = made && world.swarms.find(made.target);
    if (swarm) return () => update(world, declaration, swarm);
    const predecessors = await predecessorsOf(world, declaration);
    return () => create(world, declaration, predecessors);
  },

  release(world, { target }) {
    const swarm = world.swarms.find(target);
    if (swarm) deleteSwarm(world, plainActor(swarm.job.record.owner), swarm, false);
  },

  async view(world, { target }) {
    const swarm = world.swarms.find(target);
    return swarm && viewSwarm(world, plainActor(swarm.job.record.owner), swarm, true);
  },
};

function create(world: World, declaration: Declaration<ValidSwarm>, predecessors: Predecessors): string {
  const { object } = declaration;
  const namesake = world.swarms.byName.get(object.name);
  if (namesake) {
    refuseIfBeingDeleted(namesake);
    const owner = world.declared.ownerOfSwarm(namesake.id) ?? namesake.job.record.owner;
    throw new MusterError("Conflict", `swarm ${object.name} is owned by ${owner}; choose another name`);
  }
  const manifest = admitted(world, declaration);
  const actor = actorOf(object);
  const definition = { ...admitSwarm(world, world.clusters.catalog, manifest, { actor }), namespace: object.namespace };
  const plan = asSwarm(planJob(world, jobManifestOf(manifest), actor, predecessors), definition);
  return world.swarms.create(createJob(world, plan, predecessors), manifest).id;
}

function update(world: World, declaration: Declaration<ValidSwarm>, swarm: LiveSwarm): string {
  const { object, made } = declaration;
  if (made?.generation === object.generation) return swarm.id;
  const manifest = edited(world, declaration, swarm.spec.queue);
  planSwarmUpdate(world, world.clusters.catalog, swarm, manifest, { actor: actorOf(object) })?.();
  return swarm.id;
}
