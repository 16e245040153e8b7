import { plainActor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import { atOnce } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import { killJob } from "../jobs/index.ts";
import { createJobs, type Predecessors, planJobs, planJobUpdate } from "../planning/index.ts";
import { viewJob } from "../reads/index.ts";
import { admitted, edited } from "./confinement.ts";
import { predecessorsOf } from "./predecessors.ts";
import { actorOf, type Declaration, type Reconciler, type ReconcilerDeps } from "./reconciler.ts";

export const jobReconciler: Reconciler<ValidJob> = {
  refreshMs: 5000,

  async prepare(deps, declaration) {
    const { made, object } = declaration;
    if (made?.generation === object.generation) return () => made.target;
    if (made) {
      const job = await deps.lookup.byId(made.target);
      return () => update(deps, declaration, job);
    }
    const predecessors = await predecessorsOf(deps.lookup, declaration);
    await deps.files.snapshots.claim(actorOf(object), [{ manifest: declaration.manifest, path: [] }]);
    return () => create(deps, declaration, predecessors);
  },

  release(deps, { target, cluster }) {
    const job = deps.jobs.get(target);
    if (!job?.accepts("Kill")) return;
    killJob(job, { reason: "ObjectDeleted", message: `its object in ${cluster} was deleted` });
  },

  async view(deps, { target }) {
    const job = await deps.lookup.byId(target);
    if (job?.record.state === "Accepted") await deps.forecaster.refresh();
    return job && viewJob(deps, plainActor(job.record.owner), job);
  },
};

function create(deps: ReconcilerDeps, declaration: Declaration<ValidJob>, predecessors: Predecessors): string {
  const { object } = declaration;
  const items = [{ manifest: admitted(deps.catalog, declaration), path: [] }];
  const planned = atOnce(planJobs(deps, deps.catalog, items, { actor: actorOf(object), predecessors }));
  const { namespace } = object;
  const confined = planned.map((plan) => ({ ...plan, definition: { ...plan.definition, namespace } }));
  return atOnce(createJobs(deps.jobs, confined, predecessors))[0]?.id ?? "";
}

function update(deps: ReconcilerDeps, declaration: Declaration<ValidJob>, job: StoredJob | undefined): string {
  if (!job)
    throw new MusterError("Conflict", "its job was deleted; to make a new one, delete this object and apply it");
  const { metadata, ...rest } = edited(deps.catalog, declaration, job.record.queue);
  // Any tool may label an object, and that is no edit of the job.
  const manifest = { ...rest, metadata: { ...metadata, labels: job.definition.labels } };
  const advice = "delete this object and apply it again";
  planJobUpdate(deps, deps.catalog, actorOf(declaration.object), job, manifest, advice)?.();
  return job.record.id;
}
