import { plainActor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import type { ValidSwarm } from "../../model/schemas/swarm.ts";
import { atOnce } from "../../runtime/steps.ts";
import type { LiveJob } from "../jobs/index.ts";
import { createJobs, type Predecessors, planJobs } from "../planning/index.ts";
import {
  admitSwarm,
  asSwarm,
  checkRoomForSwarms,
  deleteSwarm,
  jobManifestOf,
  type LiveSwarm,
  planSwarmUpdate,
  refuseIfBeingDeleted,
  viewSwarm,
} from "../workloads/swarm/index.ts";
import { admitted, edited } from "./confinement.ts";
import { predecessorsOf } from "./predecessors.ts";
import { actorOf, type Declaration, type Reconciler, type ReconcilerDeps } from "./reconciler.ts";

export const swarmReconciler: Reconciler<ValidSwarm> = {
  refreshMs: 5000,

  async prepare(deps, declaration) {
    const { made } = declaration;
    const swarm = made && deps.swarms.find(made.target);
    if (swarm) return () => update(deps, declaration, swarm);
    const predecessors = await predecessorsOf(deps.lookup, declaration);
    return () => create(deps, declaration, predecessors);
  },

  release(deps, { target }) {
    const swarm = deps.swarms.find(target);
    if (swarm) deleteSwarm(deps.jobs, plainActor(swarm.job.record.owner), swarm, false);
  },

  async view(deps, { target }) {
    const swarm = deps.swarms.find(target);
    return swarm && viewSwarm(deps, plainActor(swarm.job.record.owner), swarm, true);
  },
};

function create(deps: ReconcilerDeps, declaration: Declaration<ValidSwarm>, predecessors: Predecessors): string {
  const { object } = declaration;
  const namesake = deps.swarms.byName.get(object.name);
  if (namesake) {
    refuseIfBeingDeleted(namesake);
    const owner = deps.declared.ownerOfSwarm(namesake.id) ?? namesake.job.record.owner;
    throw new MusterError("Conflict", `swarm ${object.name} is owned by ${owner}; choose another name`);
  }
  const manifest = admitted(deps.catalog, declaration);
  const actor = actorOf(object);
  checkRoomForSwarms(deps, actor, [manifest]);
  const definition = { ...admitSwarm(deps, deps.catalog, manifest, { actor }), namespace: object.namespace };
  const items = [{ manifest: jobManifestOf(manifest), path: [] }];
  const planned = atOnce(planJobs(deps, deps.catalog, items, { actor, predecessors })).map((plan) =>
    asSwarm(plan, definition),
  );
  const [job] = atOnce(createJobs(deps.jobs, planned, predecessors));
  return deps.swarms.create(job as LiveJob, manifest).id;
}

function update(deps: ReconcilerDeps, declaration: Declaration<ValidSwarm>, swarm: LiveSwarm): string {
  const { object, made } = declaration;
  if (made?.generation === object.generation) return swarm.id;
  const manifest = edited(deps.catalog, declaration, swarm.spec.queue);
  checkRoomForSwarms(deps, actorOf(object), [manifest]);
  planSwarmUpdate(deps, deps.catalog, swarm, manifest, { actor: actorOf(object) })?.();
  return swarm.id;
}
