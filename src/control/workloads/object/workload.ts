import { MusterError } from "../../../model/errors.ts";
import { carriedBy, type Workload } from "../../jobs/index.ts";
import { type BatchDeps, batchWorkload } from "../batch/index.ts";
import { type ObservedJob, observedHooks, type PodsDeps } from "../pods/index.ts";
import { takeClustersGroups } from "./carried.ts";
import { asSubmitted, backToQueue, leaveQueue } from "./phases.ts";

/**
 * A job whose spec holds a Kubernetes object. It waits in its queue as a batch job does. Once it is placed, its object
 * is made, and it follows that object and its pods. Its allocations become the placeholder for those pods.
 */
export function objectWorkload(deps: BatchDeps & PodsDeps): Workload<ObservedJob> {
  const inBothPhases: Partial<Workload<ObservedJob>> = {
    whyNotOn: (job, { objects }) => objects?.whyNot(carriedBy(job.definition, objects)),
    isRetriedWhole: true,
    refuse({ record: { name }, definition: { spec } }, participle) {
      if (participle !== "scaled") return;
      throw new MusterError("Unsupported", `job ${name} gets its size from its ${spec.object?.kind}`);
    },
    shapesOn(job, { objects }) {
      const byRole = objects?.needs(carriedBy(job.definition, objects));
      return byRole && job.shapes.map((shape, at) => byRole.get(job.group(at).name) ?? shape);
    },
  };
  const batch = batchWorkload(deps) as Workload<ObservedJob>;
  const queued: Workload<ObservedJob> = {
    ...batch,
    ...inBothPhases,
    reconcile(job, isDue) {
      takeClustersGroups(deps.clusters, job);
      batch.reconcile(job, isDue);
    },
    placed: (job, placements) => leaveQueue(deps, job, placements),
  };
  const made: Workload<ObservedJob> = {
    ...observedHooks(deps, (job, cause) => backToQueue(deps, job, cause)),
    ...inBothPhases,
    asSubmitted,
  };
  return {
    ...made,
    phase: ({ definition }) => (definition.source ? made : queued),
    takes: ({ object }) => object !== undefined,
    observe(_, { type }) {
      for (const job of type === "kindsChanged" ? deps.jobs.all() : []) {
        if (!job.spec.object && !job.spec.priorityClass) continue;
        job.shapesOn.clear();
        job.touch();
      }
    },
  };
}
