import type { ObjectActions } from "../../../executors/pods.ts";
import { LIMITS } from "../../../model/limits.ts";
import type { Clusters } from "../../clusters/index.ts";
import { carriedBy } from "../../jobs/index.ts";
import type { ObservedJob } from "../pods/index.ts";

/** A TrainJob's pods are described in a cluster, so its groups are those of the first cluster that has its runtime. */
export function takeClustersGroups(clusters: Clusters, job: ObservedJob): void {
  const { definition, spec } = job;
  const [groups] = clusters.catalog.clustersFor(definition).flatMap((name) => {
    const objects = clusters.get(name)?.executor?.objects;
    const found = objects?.groups(carriedBy(definition, objects));
    return found ? [found] : [];
  });
  if (!groups || groups.length > LIMITS.groups || sizesOf(groups) === sizesOf(spec.groups)) return;
  if (groups.reduce((sum, { replicas }) => sum + replicas, 0) > LIMITS.gangTasks) return;
  const none = groups.map(() => 0);
  job.update({ made: none, completed: none });
  job.revise({ ...definition, spec: { ...spec, groups: [...groups] } });
}

function sizesOf(groups: NonNullable<ReturnType<ObjectActions["groups"]>>): string {
  return JSON.stringify(groups.map(({ name, replicas, image, resources }) => [name, replicas, image, resources]));
}
