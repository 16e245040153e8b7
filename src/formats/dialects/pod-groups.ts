// What a PodGroup asks, be it Volcano's, the coscheduling plugin's or Kubernetes' own. Each error names the field.
import { formatPath } from "../../model/errors.ts";
import { requirementsOf } from "../../model/label-selector.ts";
import type { Requirement } from "../../model/matching.ts";
import { labelSelector } from "../../model/schemas/label-selector.ts";
import type { TopologyRule } from "../../model/topology.ts";
import { faultAt } from "../foreign/field.ts";
import { listAt, textAt, valueAt } from "../tree.ts";
import type { GroupDialect } from "./gangs.ts";
import { checkMarks } from "./marks.ts";
import { readQueue } from "./queues.ts";
import { networkTopologyAt, topologyConstrained, topologyOn } from "./topology.ts";
import { markedAt, readCount } from "./values.ts";

export const POD_GROUP_APIS: Readonly<Record<GroupDialect, string>> = {
  volcano: "scheduling.volcano.sh",
  coscheduling: "scheduling.x-k8s.io",
  kubernetes: "scheduling.k8s.io",
};

const UNSUPPORTED = {
  parentCompositePodGroupName: "Muster has no gangs within a gang; put all of the pods in one PodGroup",
  resourceClaims: "Muster does not give claims to a whole PodGroup; name a ResourceClaim in each of its pods",
};

/** How many of the group's pods start together. It is 0 if the group does not say. */
export function leastOf(group: unknown): number {
  const gang = valueAt(group, ["spec", "schedulingPolicy", "gang"]);
  if (gang !== undefined) return readCount("spec.schedulingPolicy.gang.minCount", valueAt(gang, ["minCount"]));
  if (valueAt(group, ["spec", "schedulingPolicy", "basic"]) !== undefined) return 1;
  return readCount("spec.minMember", valueAt(group, ["spec", "minMember"]) ?? 0, 0);
}

/** Volcano's CRD fills in the queue "default", so that must not hide a queue that is named elsewhere. */
export function queueOfGroup(group: unknown): string | undefined {
  const written = textAt(group, ["spec", "queue"]);
  return written && written !== "default" ? readQueue("spec.queue", written) : undefined;
}

export function topologyOfGroup(group: unknown): TopologyRule | undefined {
  const inSpec = topologyConstrained(group, ["spec"]) ?? networkTopologyAt(group, ["spec"]);
  return (inSpec ?? topologyOn(markedAt(group, ["metadata"]), ["metadata"]))?.topology;
}

/** One of Volcano's rules that put a PodGroup's pods in sub-groups. */
export interface SubGroupPolicy {
  readonly name: string;
  readonly selector: readonly Requirement[];
  /** The labels whose values tell the sub-groups apart. */
  readonly keys: readonly string[];
  readonly topology: TopologyRule | undefined;
}

/** Muster starts only the PodGroup as a gang, so that must be large enough for the sub-groups that have to start. */
export function subGroupPoliciesOf(group: unknown): SubGroupPolicy[] {
  let needed = 0;
  const policies = listAt(group, ["spec", "subGroupPolicy"]).map((policy, at) => {
    const path = ["spec", "subGroupPolicy", at];
    const count = (field: string): number => readCount(formatPath([...path, field]), valueAt(policy, [field]) ?? 1, 0);
    needed += count("subGroupSize") * Math.max(count("minSubGroups"), 1);
    const { data: selector } = labelSelector.safeParse(valueAt(policy, ["labelSelector"]) ?? {});
    if (!selector) throw faultAt([...path, "labelSelector"], "is not a selector of labels");
    return {
      name: textAt(policy, ["name"]) ?? `${at}`,
      selector: requirementsOf(selector),
      keys: listAt(policy, ["matchLabelKeys"]).map(String),
      topology: networkTopologyAt(group, path)?.topology,
    };
  });
  if (needed <= Math.max(leastOf(group), 1)) return policies;
  throw new Error(`spec.subGroupPolicy: Muster has no gangs within a gang; raise spec.minMember to ${needed} or more`);
}

/** Throws if the group has a requirement that Muster cannot enforce. */
export function checkGroup(group: unknown): void {
  checkMarks(markedAt(group, ["metadata"]), ["metadata"]);
  for (const [field, why] of Object.entries(UNSUPPORTED)) {
    if (listAt(group, ["spec", field]).length > 0 || textAt(group, ["spec", field])) {
      throw new Error(`spec.${field}: ${why}`);
    }
  }
}
