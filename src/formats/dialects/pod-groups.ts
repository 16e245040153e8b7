// What a PodGroup asks, be it Volcano's, the coscheduling plugin's or Kubernetes' own. Each error names the field.
import type { Topology } from "../../model/schemas/job.ts";
import { listAt, textAt, valueAt } from "../tree.ts";
import type { GroupDialect } from "./gangs.ts";
import { checkMarks } from "./marks.ts";
import { readQueue } from "./queues.ts";
import { topologyConstrained, topologyOn } from "./topology.ts";
import { markedAt, readCount } from "./values.ts";

export const POD_GROUP_APIS: Readonly<Record<GroupDialect, string>> = {
  volcano: "scheduling.volcano.sh",
  coscheduling: "scheduling.x-k8s.io",
  kubernetes: "scheduling.k8s.io",
};

const UNSUPPORTED = {
  subGroupPolicy: "Muster has no gangs within a gang; give each its own PodGroup",
  parentCompositePodGroupName: "Muster has no gangs within a gang; put all of the pods in one PodGroup",
  resourceClaims: "Muster cannot tell where they fit; ask for the devices in resources, such as nvidia.com/gpu",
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

export function topologyOfGroup(group: unknown): Topology | undefined {
  return (topologyConstrained(group, ["spec"]) ?? topologyOn(markedAt(group, ["metadata"]), ["metadata"]))?.topology;
}

/** Throws if the group has a requirement that Muster cannot enforce. */
export function checkGroup(group: unknown): void {
  checkMarks(markedAt(group, ["metadata"]), ["metadata"]);
  for (const [field, why] of Object.entries(UNSUPPORTED)) {
    if (listAt(group, ["spec", field]).length > 0 || textAt(group, ["spec", field])) {
      throw new Error(`spec.${field}: ${why}`);
    }
  }
  const network = valueAt(group, ["spec", "networkTopology"]);
  if (network === undefined || textAt(network, ["mode"]) === "soft") return;
  throw new Error('spec.networkTopology: Muster does not read HyperNodes; use "mode: soft", or pod affinity');
}
