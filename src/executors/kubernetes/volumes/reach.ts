// Which nodes can use a volume, and which driver attaches it.
import type { PersistentVolume, StorageClass } from "../../../kube/index.ts";
import type { Requirement } from "../../../model/rules.ts";
import type { Reach } from "../../../model/storage.ts";
import { toNodeTerms } from "../needs/selectors.ts";

/** Each label that says where a volume is, and the one that took its place. */
const ZONE_LABELS = Object.entries({
  "topology.kubernetes.io/zone": undefined,
  "topology.kubernetes.io/region": undefined,
  "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
});

/** Kubernetes' built-in kinds of disk, which CSI drivers have taken over. */
const MIGRATED = [
  ["awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"],
  ["azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"],
  ["cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"],
  ["gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"],
] as const;

export function reachOfVolume({ metadata, spec }: PersistentVolume): Reach {
  const required = spec.nodeAffinity?.required;
  const reach = required ? [toNodeTerms(required.nodeSelectorTerms)] : [];
  for (const [key, successor] of ZONE_LABELS) {
    const zones = metadata.labels?.[key]?.split("__");
    if (!zones || zones.includes("")) continue;
    reach.push([
      { labels: [oneOf(key, zones)] },
      ...(successor ? [{ labels: [absent(key), oneOf(successor, zones)] }] : []),
      // A node that says nothing of zones is taken to be in a cluster that has only one.
      { labels: ZONE_LABELS.map(([each]) => absent(each)) },
    ]);
  }
  return reach;
}

/** Says where the class can make volumes. */
export function reachOfClass({ allowedTopologies }: StorageClass): Reach {
  const terms = allowedTopologies?.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: "In" as const, values })),
  }));
  return terms?.length ? [toNodeTerms(terms)] : [];
}

export function reachOfNode(name: string): Reach {
  return [[{ labels: [], name: [oneOf("metadata.name", [name])] }]];
}

export function driverOfVolume({ spec }: PersistentVolume): string | undefined {
  return spec.csi?.driver ?? MIGRATED.find(([field]) => spec[field])?.[2];
}

export function driverOfClass({ provisioner }: StorageClass): string {
  return MIGRATED.find(([, old]) => old === provisioner)?.[2] ?? provisioner;
}

function oneOf(key: string, values: string[]): Requirement {
  return { key, operator: "In", values };
}

function absent(key: string): Requirement {
  return { key, operator: "DoesNotExist" };
}
