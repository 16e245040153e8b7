import type { Workload } from "../jobs/index.ts";
import { batchWorkload, withStandbys } from "./batch/index.ts";
import { hostWorkload, type JointDeps, partWorkload } from "./joint/index.ts";
import { objectWorkload } from "./object/index.ts";
import { type PodsDeps, PodTrackers, podsWorkload } from "./pods/index.ts";
import { type SwarmStepDeps, swarmWorkload } from "./swarm/index.ts";

/** Every kind of job, by the name that is stored in its definition. */
export function workloadsByKind(
  deps: Omit<PodsDeps, "trackers"> & JointDeps & SwarmStepDeps,
): Record<string, Workload> {
  const withTrackers = { ...deps, trackers: new PodTrackers(deps) };
  return {
    batch: withStandbys(deps, batchWorkload(deps)),
    pods: podsWorkload(withTrackers),
    object: objectWorkload(withTrackers),
    swarm: swarmWorkload(deps),
    joint: hostWorkload(deps),
    part: partWorkload(deps),
  };
}
