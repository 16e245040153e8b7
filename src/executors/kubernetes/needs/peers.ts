// A pod's rules about other pods.
import type { PodAffinity, PodAffinityTerm, TopologySpreadConstraint } from "../../../kube/index.ts";
import { labelOf, meetsAll, type PeerTerm, type Requirement, type Rules, type Spread } from "../../../model/rules.ts";
import { type AnyPod, type NeedsContext, namespaceOf } from "./context.ts";
import { integer, text, toRequirements } from "./selectors.ts";

export function peerRules(pod: AnyPod, context: NeedsContext): Rules {
  const { affinity, topologySpreadConstraints } = pod.spec ?? {};
  const required = (terms: PodAffinity | undefined): PeerTerm[] | undefined =>
    terms?.requiredDuringSchedulingIgnoredDuringExecution?.map((term) => toPeerTerm(term, pod, context));
  const preferred = (terms: PodAffinity | undefined, sign: number): NonNullable<Rules["preferredPeers"]> =>
    (terms?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
      ...toPeerTerm(podAffinityTerm, pod, context),
      weight: sign * integer("a preference's weight", weight),
    }));
  const spread = (soft: boolean): Spread[] | undefined =>
    topologySpreadConstraints
      ?.filter(({ whenUnsatisfiable }) => (whenUnsatisfiable === "ScheduleAnyway") === soft)
      .map((constraint) => toSpread(constraint, pod));
  return {
    affinity: required(affinity?.podAffinity),
    antiAffinity: required(affinity?.podAntiAffinity),
    spread: spread(false),
    preferredPeers: [...preferred(affinity?.podAffinity, 1), ...preferred(affinity?.podAntiAffinity, -1)],
    preferredSpread: spread(true),
  };
}

function toPeerTerm(term: PodAffinityTerm, pod: AnyPod, context: NeedsContext): PeerTerm {
  const topologyKey = text("an affinity's topologyKey", term.topologyKey);
  if (!term.labelSelector) return { topologyKey, namespaces: [], labels: [] };
  const labels = toRequirements(term.labelSelector);
  // The API server writes matchLabelKeys and mismatchLabelKeys into the selector when it creates the pod.
  if (pod.metadata.uid === undefined) {
    labels.push(...ownValues(pod, term.matchLabelKeys, "In"), ...ownValues(pod, term.mismatchLabelKeys, "NotIn"));
  }
  return { topologyKey, namespaces: namespacesOf(term, pod, context), labels };
}

function namespacesOf(term: PodAffinityTerm, pod: AnyPod, context: NeedsContext): string[] | undefined {
  const named = (term.namespaces ?? []).map((name) => text("an affinity's namespace", name));
  if (!term.namespaceSelector) return named.length > 0 ? named : [namespaceOf(pod)];
  const requirements = toRequirements(term.namespaceSelector);
  if (requirements.length === 0) return undefined;
  for (const { metadata } of context.namespaces()) {
    if (meetsAll(requirements, metadata.labels ?? {})) named.push(metadata.name);
  }
  return named.sort();
}

function toSpread(constraint: TopologySpreadConstraint, pod: AnyPod): Spread {
  const { labelSelector, matchLabelKeys } = constraint;
  // Only newer API servers write matchLabelKeys into this selector, and repeating a requirement does no harm.
  const labels = labelSelector ? [...toRequirements(labelSelector), ...ownValues(pod, matchLabelKeys, "In")] : [];
  return {
    topologyKey: text("a spread's topologyKey", constraint.topologyKey),
    // Unlike in an affinity, an empty selector counts no pod.
    namespaces: labels.length > 0 ? [namespaceOf(pod)] : [],
    labels,
    maxSkew: integer("a spread's maxSkew", constraint.maxSkew),
    minDomains: integer("a spread's minDomains", constraint.minDomains ?? 1),
    honorsNodeAffinity: constraint.nodeAffinityPolicy !== "Ignore",
    honorsTaints: constraint.nodeTaintsPolicy === "Honor",
  };
}

function ownValues(pod: AnyPod, keys: string[] | undefined, operator: "In" | "NotIn"): Requirement[] {
  return (keys ?? []).flatMap((key) => {
    const value = labelOf(pod.metadata.labels ?? {}, key);
    return value === undefined ? [] : { key, operator, values: [value] };
  });
}
