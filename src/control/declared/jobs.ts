import { MusterError } from "../../model/errors.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import type { StoredJob } from "../../store/records.ts";
import { plainActor } from "../access/actor.ts";
import { jobById } from "../jobs/lookup.ts";
import { accepts } from "../jobs/moves.ts";
import { killJob } from "../jobs/stopping.ts";
import { createJob, type Predecessors, planJob } from "../planning/new-jobs.ts";
import { planJobUpdate } from "../planning/update-job.ts";
import { viewJob } from "../reads/job-views.ts";
import type { World } from "../world.ts";
import { admitted, edited } from "./confinement.ts";
import { actorOf, type Declaration, type Keeper } from "./keeper.ts";
import { predecessorsOf } from "./predecessors.ts";

export const jobKeeper: Keeper<ValidJob> = {
  refreshMs: 5000,

  async prepare(world, declaration) {
    const { made, object } = declaration;
    if (made?.generation === object.generation) return () => made.target;
    if (made) {
      const job = await jobById(world, made.target);
      return () => update(world, declaration, job);
    }
    const predecessors = await predecessorsOf(world, declaration);
    return () => create(world, declaration, predecessors);
  },

  release(world, { target, cluster }) {
    const job = world.jobs.get(target);
    if (!job || !accepts(job, "Kill")) return;
    killJob(world, job, { reason: "ObjectDeleted", message: `its object in ${cluster} was deleted` });
  },

  async view(world, { target }) {
    const job = await jobById(world, target);
    return job && viewJob(world, plainActor(job.record.owner), job);
  },
};

function create(world: World, declaration: Declaration<ValidJob>, predecessors: Predecessors): string {
  const { object } = declaration;
  const plan = planJob(world, admitted(world, declaration), actorOf(object), predecessors);
  const definition = { ...plan.definition, namespace: object.namespace };
  return createJob(world, { ...plan, definition }, predecessors).id;
}

function update(world: World, declaration: Declaration<ValidJob>, job: StoredJob | undefined): string {
  if (!job)
    throw new MusterError("Conflict", "its job was deleted; to make a new one, delete this object and apply it");
  const { metadata, ...rest } = edited(world, declaration, job.record.queue);
  // Any tool may label an object, and that is no edit of the job.
  const manifest = { ...rest, metadata: { ...metadata, labels: job.definition.labels } };
  const advice = "delete this object and apply it again";
  planJobUpdate(world, world.clusters.catalog, actorOf(declaration.object), job, manifest, advice)?.();
  return job.record.id;
}
