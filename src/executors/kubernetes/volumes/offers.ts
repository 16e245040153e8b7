// Free volumes, and drivers' room for new ones, in the scheduler's terms.
import type { CsiCapacity, PersistentVolume } from "../../../kube/index.ts";
import { readQuantity } from "../../../model/quantity.ts";
import type { StorageOffer } from "../../../model/storage.ts";
import { toRequirements } from "../needs/selectors.ts";
import { classNameOf } from "./needs.ts";
import { reachOfVolume } from "./reach.ts";

/** Returns undefined unless any claim may have the volume. */
export function offerOfVolume(volume: PersistentVolume): StorageOffer | undefined {
  const { metadata, spec, status } = volume;
  if (spec.claimRef || status?.phase !== "Available" || metadata.deletionTimestamp) return undefined;
  const { accessModes = [], volumeMode = "Filesystem", volumeAttributesClassName, capacity } = spec;
  const { name, labels = {} } = metadata;
  return {
    id: metadata.uid,
    storageClass: classNameOf(volume),
    size: readQuantity(capacity?.storage ?? "")?.amount ?? 0n,
    reach: reachOfVolume(volume),
    volume: { name, labels, accessModes, volumeMode, attributesClass: volumeAttributesClassName || undefined },
  };
}

/** Room that names no topology, or no amount, is of use to no node. */
export function offerOfCapacity(object: CsiCapacity): StorageOffer | undefined {
  const { metadata, storageClassName, nodeTopology, capacity, maximumVolumeSize } = object;
  const room = readQuantity(capacity ?? "")?.amount;
  const size = readQuantity(maximumVolumeSize ?? "")?.amount ?? room;
  if (!nodeTopology || size === undefined) return undefined;
  const reach = [[{ labels: toRequirements(nodeTopology) }]];
  return { id: metadata.uid, storageClass: storageClassName, size, room, reach };
}
