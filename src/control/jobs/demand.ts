import type { Demand } from "../../scheduler/types.ts";
import type { World } from "../world.ts";
import type { LiveJob } from "./live-job.ts";

/** What the job would ask of the scheduler now. `whole` says whether its gang has yet to start together. */
export function demandOf(world: World, job: LiveJob, whole: boolean): Demand {
  const { id, queue, arrival, cluster } = job.record;
  const waiting = job.shapes.map((_, at) => job.unmade(at));
  for (const { record, group } of job.tasks) {
    if (record.state === "Scheduling") waiting[group] = (waiting[group] ?? 0) + 1;
  }
  return {
    job: id,
    queue,
    arrival,
    priority: job.spec.priority,
    parallelism: job.spec.parallelism,
    clusters: cluster === undefined ? world.clusters.catalog.clustersFor(job.definition) : [cluster],
    groups: job.shapes.map((shape, at) => ({
      shape,
      waiting: waiting[at] ?? 0,
      together: whole ? job.minimum(at) : 0,
    })),
  };
}

export function updateDemand(world: World, job: LiveJob): void {
  const { state, notBeforeMs, loose } = job.record;
  if (state === "Running" || (state === "Accepted" && notBeforeMs === undefined)) {
    world.scheduler.setDemand(demandOf(world, job, state === "Accepted" && !job.isArray && !loose));
  } else {
    world.scheduler.withdraw(job.id);
  }
}
