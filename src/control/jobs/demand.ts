import type { Demand, Shape } from "../../scheduler/types.ts";
import { isHeldBack } from "../workloads/joint/part.ts";
import { mayRunOn, objectShapesOn } from "../workloads/object/workload.ts";
import type { World } from "../world.ts";
import { groupSpecOf } from "./launch.ts";
import type { LiveJob } from "./live-job.ts";
import { termsOf } from "./terms.ts";

/** What the job would ask of the scheduler now. `whole` says whether its gang has yet to start together. */
export function demandOf(world: World, job: LiveJob, whole: boolean): Demand {
  const waiting = job.shapes.map((_, at) => job.unmade(at));
  for (const { record, group } of job.tasks) {
    if (record.state === "Scheduling") waiting[group] = (waiting[group] ?? 0) + 1;
  }
  const clusters = candidates(world, job);
  const special = clusters.filter((cluster) => shapesOn(world, job, cluster) !== job.shapes);
  // Not a spread, which is several times slower for an object that then gains fields.
  return Object.assign(termsOf(job), {
    parallelism: job.spec.parallelism,
    topology: job.spec.topology,
    clusters,
    groups: job.shapes.map((shape, at) => ({
      shape,
      shapeOn:
        special[0] === undefined
          ? undefined
          : new Map(special.map((cluster) => [cluster, shapesOn(world, job, cluster)[at] ?? shape])),
      gpuModels: job.gpuModels(at),
      waiting: waiting[at] ?? 0,
      together: whole ? job.minimum(at) : 0,
    })),
  });
}

export function isWholeGang(job: LiveJob): boolean {
  return job.state === "Accepted" && !job.isArray && !job.record.loose;
}

export function updateDemand(world: World, job: LiveJob): void {
  const { state, notBeforeMs, restored } = job.record;
  if ((state === "Running" || state === "Accepted") && notBeforeMs === undefined && !restored && !isHeldBack(job)) {
    world.scheduler.setDemand(demandOf(world, job, isWholeGang(job)));
  } else {
    world.scaleUp.end(job);
    world.scheduler.withdraw(job.id);
  }
}

/** What each group needs on a cluster, once its template, claims and admission are counted. */
export function shapesOn(world: World, job: LiveJob, cluster: string): readonly Shape[] {
  const executor = world.clusters.link(cluster)?.executor;
  if (!executor?.needs) return job.shapes;
  const shapes =
    job.shapesOn.get(cluster) ??
    objectShapesOn(world, job, cluster) ??
    job.shapes.map((shape, at) => executor.needs?.(groupSpecOf(job, at)) ?? shape);
  job.shapesOn.set(cluster, shapes);
  return shapes;
}

/** Best first. A cluster that has refused the job goes last, so that it cannot keep it from another. */
function candidates(world: World, job: LiveJob): string[] {
  const { cluster, refusedBy } = job.record;
  if (cluster !== undefined) return [cluster];
  const allowed = world.clusters.catalog.clustersFor(job.definition).filter((each) => mayRunOn(world, job, each));
  return refusedBy ? allowed.sort((a, b) => refusedBy.indexOf(a) - refusedBy.indexOf(b)) : allowed;
}
