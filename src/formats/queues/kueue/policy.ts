// The fields of a ClusterQueue other than its quotas.
import type { LabelSelector } from "../../../model/schemas/label-selector.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { mappingAt, textAt } from "../../tree.ts";
import type { QueueFields } from "../new-queue.ts";

const NO_CHECKS =
  "Muster runs no admission checks, so jobs would start without them; remove the field once they may. " +
  "For nodes on demand, give the cluster the option autoscaling; for MultiKueue, add each worker as a cluster";

const RECLAIM_FROM = { Never: "none", LowerPriority: "lowerPriority", Any: undefined } as const;

export function policyOf(spec: ManifestField, isInCohort: boolean): QueueFields {
  spec.at("admissionChecks").forbid(NO_CHECKS);
  spec.at("admissionChecksStrategy", "admissionChecks").forbid(NO_CHECKS);
  spec.at("concurrentAdmissionPolicy").warn("a job takes the first flavor that has room, and is not moved afterwards");
  const strategy = spec.at("queueingStrategy");
  if (strategy.choice(["BestEffortFIFO", "StrictFIFO"]) === "StrictFIFO") {
    strategy.warn("is not strict: a later job may start first if that delays no earlier one");
  }
  // The API server fills in these defaults, so they get no warning.
  const fungibility = JSON.stringify(Object.values(mappingAt(spec.value, ["flavorFungibility"])));
  if (/^\["(Borrow|MayStopSearch)","TryNextFlavor"\]$/.test(fungibility)) spec.at("flavorFungibility").take();
  else spec.at("flavorFungibility").warn("a job takes the first flavor that has room, and preempts only if none has");
  return { ...preemptionOf(spec, isInCohort), access: { namespaceSelectors: selectorsOf(spec) } };
}

/** Kueue preempts nothing unless it is told to. */
export function preempts(clusterQueue: unknown): boolean {
  return ["withinClusterQueue", "reclaimWithinCohort"].some(
    (key) => (textAt(clusterQueue, ["spec", "preemption", key]) ?? "Never") !== "Never",
  );
}

function preemptionOf(spec: ManifestField, isInCohort: boolean): Pick<QueueFields, "preemption" | "reclaimFrom"> {
  const borrow = spec.at("preemption", "borrowWithinCohort", "policy");
  if (borrow.value === "Never") borrow.take();
  const [ownJobs, lent] = [spec.at("preemption", "withinClusterQueue"), spec.at("preemption", "reclaimWithinCohort")];
  const within = ownJobs.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]) ?? "Never";
  const reclaim = lent.choice(["Never", "LowerPriority", "Any"]) ?? "Never";
  if (ownJobs.value === "LowerOrNewerEqualPriority") ownJobs.warn("displaces only jobs of lower priority");
  if (within === "Never" && reclaim === "Never") return { preemption: "none" };
  return {
    preemption: within === "Never" ? "reclaim" : "all",
    reclaimFrom: RECLAIM_FROM[isInCohort ? reclaim : "Never"],
  };
}

/** The selector is checked as a part of the new queue. */
function selectorsOf(spec: ManifestField): LabelSelector[] {
  const selector = spec.at("namespaceSelector");
  if (selector.take() !== undefined) return [selector.value as LabelSelector];
  selector.note("is not set, so as in Kueue no namespace may use the queue; write {} for all");
  return [];
}
