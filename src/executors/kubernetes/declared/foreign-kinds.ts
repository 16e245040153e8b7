// The adapters for other schedulers' queues. Their status has no field for a fault, so a fault is told only in an
// Event.
import type { Conversion } from "../../../formats/foreign/conversion.ts";
import { fromElasticQuota } from "../../../formats/queues/elastic-quota.ts";
import { fromVolcanoQueue, ROOT } from "../../../formats/queues/volcano.ts";
import { valueAt } from "../../../formats/tree.ts";
import { clusterKind, namespacedKind } from "../../../kube/index.ts";
import { MusterError } from "../../../model/errors.ts";
import { modelIn } from "../../../model/gpus.ts";
import type { Resources } from "../../../model/resources.ts";
import { validateManifest } from "../../../model/schemas/manifest.ts";
import { DEFAULT_QUEUE, type QueueManifest, type ValidQueue } from "../../../model/schemas/queue.ts";
import { type AdapterContext, type KindAdapter, type ParsedDeclaration, statusOf } from "./kind-adapter.ts";

const COUNTED = ["Pending", "Inqueue", "Running", "Completed"];
const VOLCANO_LIMITS = [["capability"], ["deserved"], ["guarantee", "resource"], ["affinity"]];

export const VOLCANO_QUEUE: KindAdapter = {
  becomes: "Queue",
  versions: [clusterKind("scheduling.volcano.sh/v1beta1", "Queue", "queues")],
  isInterdependent: true,

  read(object, { other, options: { gpuResource } }) {
    const { name } = object.metadata;
    // Volcano makes the queues root and default by itself in every cluster. They stand for the top of the tree, and for
    // Muster's default.
    if (name === ROOT || name === DEFAULT_QUEUE) {
      const limits = name === ROOT ? [["capability"]] : VOLCANO_LIMITS;
      const isSet = (path: string[]): boolean => Object.keys(valueAt(object, ["spec", ...path]) ?? {}).length > 0;
      if (!limits.some(isSet) && (name === ROOT || valueAt(object, ["spec", "reclaimable"]) !== false))
        return undefined;
      throw new MusterError("Conflict", "its limits are not in effect: set those of queue default with muster apply");
    }
    const conversion = fromVolcanoQueue(object, { find: other, gpuResource });
    const parents = conversion.implied.map(({ manifest }) => validateManifest(manifest, "Queue"));
    return { ...readingOf(conversion), parents };
  },

  status(object, { view }, context) {
    if (view?.kind !== "Queue") return {};
    const phases = context.groups.phasesIn(object.metadata.name);
    const counts = COUNTED.map((phase) => [
      phase.toLowerCase(),
      phases.filter((each) => (each || "Pending") === phase).length || undefined,
    ]);
    // The queue's state is how Volcano's users close a queue. Were Muster's state written there, it would be read back
    // as their wish.
    return {
      state: statusOf(object).state ?? "Open",
      allocated: inClusterTerms(view.status.used, context),
      ...Object.fromEntries(counts),
    };
  },
};

export const ELASTIC_QUOTA: KindAdapter = {
  becomes: "Queue",
  versions: [
    namespacedKind("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "elasticquotas"),
    namespacedKind("scheduling.sigs.k8s.io/v1alpha1", "ElasticQuota", "elasticquotas"),
  ],

  read(object, { options: { gpuResource } }) {
    const { manifest, warnings } = readingOf(fromElasticQuota(object, { gpuResource }));
    const access = { namespaces: [object.metadata.namespace ?? ""] };
    return { manifest: { ...manifest, spec: { ...manifest.spec, access } }, warnings };
  },

  status(_, { view }, context) {
    return view?.kind === "Queue" ? { used: inClusterTerms(view.status.used, context) } : {};
  },
};

function readingOf({ manifest, warnings }: Conversion<QueueManifest>): ParsedDeclaration & { manifest: ValidQueue } {
  return { manifest: validateManifest(manifest, "Queue"), warnings: warnings.map(({ message }) => message) };
}

/** Kubernetes has its own name for GPUs, and does not count them by model. */
function inClusterTerms(used: Resources, { options }: AdapterContext): Resources {
  const counted = Object.entries(used).filter(([resource]) => modelIn(resource) === undefined);
  return Object.fromEntries(
    counted.map(([resource, amount]) => [resource === "gpu" ? options.gpuResource : resource, amount]),
  );
}
