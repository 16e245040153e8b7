// Where a submitted object can run, and what its pods will need there.
import type { Needs } from "../../../model/needs.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import type { World } from "../../world.ts";

/** Of a cluster that is out of sight nothing is known, so it may. */
function whyNotOn(world: World, { spec: { object } }: LiveJob, cluster: string): string | undefined {
  return object && world.clusters.link(cluster)?.executor?.objects?.whyNot(object);
}

export function mayRunOn(world: World, job: LiveJob, cluster: string): boolean {
  return whyNotOn(world, job, cluster) === undefined;
}

/** For a job that has no cluster to go to. It waits, since a CRD may be installed at any time. */
export function whyNotServed(
  world: World,
  job: LiveJob,
  clusters = world.clusters.catalog.clustersFor(job.definition),
): Reason | undefined {
  const causes = clusters.flatMap((cluster) => {
    const why = whyNotOn(world, job, cluster);
    return why === undefined ? [] : [`${cluster} ${why}`];
  });
  return causes.length > 0 ? { reason: "KindNotServed", message: causes.join("; ") } : undefined;
}

export function objectShapesOn(
  world: World,
  { spec, shapes, definition }: LiveJob,
  cluster: string,
): Needs[] | undefined {
  const actions = world.clusters.link(cluster)?.executor?.objects;
  const byRole = spec.object && actions?.needs(spec.object, definition.namespace ?? actions.namespace);
  return (
    byRole &&
    shapes.map((shape, at) => {
      const needs = byRole.get(spec.groups[at]?.name ?? "");
      return needs ? { ...needs, resources: needs.resources ?? shape.resources } : shape;
    })
  );
}
