import { MusterError } from "../../../model/errors.ts";
import type { Workload } from "../../jobs/index.ts";
import { type BatchDeps, batchWorkload } from "../batch/index.ts";
import { type ObservedJob, observedHooks, type PodsDeps } from "../pods/index.ts";
import { asSubmitted, backToQueue, leaveQueue } from "./phases.ts";

/**
 * A job whose spec holds a Kubernetes object. It waits in its queue as a batch job does. Once it is placed, its object
 * is made, and it follows that object and its pods. Its allocations become the placeholder for those pods.
 */
export function objectWorkload(deps: BatchDeps & PodsDeps): Workload<ObservedJob> {
  const inBothPhases: Partial<Workload<ObservedJob>> = {
    whyNotOn: ({ spec: { object } }, executor) => object && executor.objects?.whyNot(object),
    isRetriedWhole: true,
    refuse({ record: { name }, definition: { spec } }, participle) {
      if (participle !== "scaled") return;
      throw new MusterError("Unsupported", `job ${name} gets its size from its ${spec.object?.kind}`);
    },
    shapesOn({ spec, shapes, definition }, { objects }) {
      const byRole = spec.object && objects?.needs(spec.object, definition.namespace ?? objects.namespace);
      if (!byRole) return undefined;
      return shapes.map((shape, at) => {
        const needs = byRole.get(spec.groups[at]?.name ?? "");
        return needs ? { ...needs, resources: needs.resources ?? shape.resources } : shape;
      });
    },
  };
  const queued: Workload<ObservedJob> = {
    ...(batchWorkload(deps) as Workload<ObservedJob>),
    ...inBothPhases,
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
      if (type === "kindsChanged") for (const job of deps.jobs.all()) if (job.spec.object) job.touch();
    },
  };
}
