// What a pod needs because of its claims on volumes.
import type { Draft, PersistentVolumeClaim, PodVolume, StorageClass } from "../../../kube/index.ts";
import { readQuantity } from "../../../model/quantity.ts";
import type { ClaimUse, Obstacle, Rules } from "../../../model/rules.ts";
import type { WantedVolume } from "../../../model/storage.ts";
import { quote } from "../../../model/wording.ts";
import { type AnyPod, type NeedsContext, namespaceOf } from "../needs/context.ts";
import { text, toRequirements } from "../needs/selectors.ts";
import { driverOfClass, driverOfVolume, reachOfClass, reachOfNode, reachOfVolume } from "./reach.ts";

type Claim = Draft<PersistentVolumeClaim>;
/** Where a claim's volume is or will be, or else why it cannot be used, in words that complete "the claim …". */
type Whereabouts = Pick<ClaimUse, "reach" | "driver" | "wanted"> | string;

export interface VolumeNeeds extends Pick<Rules, "claims" | "preferredNodes" | "obstacle"> {
  readonly caveat?: Obstacle;
}

/** The annotation that tells a claim's provisioner where its first pod goes. */
export const SELECTED_NODE = "volume.kubernetes.io/selected-node";
export const BETA_CLASS = "volume.beta.kubernetes.io/storage-class";

const NO_PROVISIONER = "kubernetes.io/no-provisioner";
/** A node where a provisioner has given up weighs more than any preference of the pod's own. */
const AGAINST_REFUSED = 1000;

export function volumeNeeds(pod: AnyPod, context: NeedsContext): VolumeNeeds {
  const namespace = namespaceOf(pod);
  const claims: ClaimUse[] = [];
  const refused: string[] = [];
  let obstacle: Obstacle | undefined;
  let caveat: Obstacle | undefined;
  for (const volume of pod.spec?.volumes ?? []) {
    // An ephemeral volume's claim is made once the pod is, and for that pod alone.
    const isPerTask = (volume.ephemeral && pod.metadata.uid === undefined) || undefined;
    const name = isPerTask ? `*-${volume.name}` : claimNameOf(pod, volume);
    if (name === undefined || claims.some((use) => use.claim === `${namespace}/${name}`)) continue;
    const claim = isPerTask ? draftOf(volume, context) : context.claim(namespace, name);
    const found = claim
      ? (whyNotItsOwn(claim, pod, volume) ?? whereabouts(claim, volume.name, context))
      : "does not exist";
    const use = { claim: `${namespace}/${name}`, isPerTask, limit: claim && !isPerTask ? limitOf(claim) : undefined };
    const shown = isPerTask ? volume.name : name;
    if (typeof found === "string") obstacle ??= notReady(shown, found);
    else if (claim && isUnlikely(claim, context))
      caveat ??= notReady(shown, "would wait for a volume, since no storage class makes one");
    if (typeof found !== "string" && found.wanted) refused.push(...context.refusedNodes(claim?.metadata.uid));
    claims.push(typeof found === "string" ? use : { ...use, ...found });
  }
  const preferredNodes = refused.map((node) => ({
    labels: [],
    name: [{ key: "metadata.name", operator: "NotIn" as const, values: [node] }],
    weight: AGAINST_REFUSED,
  }));
  return { claims, preferredNodes, obstacle, caveat };
}

export function claimNameOf(pod: AnyPod, volume: PodVolume): string | undefined {
  return volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
}

export function classNameOf({ metadata, spec }: Pick<Claim, "metadata" | "spec">): string {
  return metadata.annotations?.[BETA_CLASS] ?? spec?.storageClassName ?? "";
}

export function isBound({ spec, status }: Claim): boolean {
  return Boolean(spec?.volumeName) && status?.phase !== "Pending";
}

function draftOf({ ephemeral }: PodVolume, context: NeedsContext): Claim {
  const spec = ephemeral?.volumeClaimTemplate?.spec;
  return { metadata: {}, spec: { ...spec, storageClassName: spec?.storageClassName ?? context.defaultStorageClass() } };
}

function notReady(claim: string, why: string): Obstacle {
  return { reason: "VolumeNotReady", message: `the claim ${quote(claim)} ${why}` };
}

function whyNotItsOwn(claim: Claim, pod: AnyPod, volume: PodVolume): string | undefined {
  const { uid } = pod.metadata;
  const owned = uid === undefined || claim.metadata.ownerReferences?.some((owner) => owner.uid === uid);
  return volume.ephemeral && !owned ? "was not made for this pod" : undefined;
}

function limitOf({ spec }: Claim): ClaimUse["limit"] {
  const modes = spec?.accessModes ?? [];
  if (modes.includes("ReadWriteOncePod")) return "oneTask";
  // A new volume is made for one node. Where an existing one can go is for its own affinity to say.
  return !spec?.volumeName && modes.every((mode) => mode === "ReadWriteOnce") ? "oneNode" : undefined;
}

/** Whether a claim that is yet to be made would be bound only if someone made a volume for it by hand. */
function isUnlikely(claim: Claim, context: NeedsContext): boolean {
  if (claim.metadata.uid !== undefined || claim.spec?.volumeName) return false;
  const name = classNameOf(claim);
  const { provisioner = NO_PROVISIONER } = (name !== "" && context.storageClass(name)) || {};
  return provisioner === NO_PROVISIONER && !context.hasFreeVolume(name);
}

function whereabouts(claim: Claim, volumeName: string, context: NeedsContext): Whereabouts {
  const { metadata, spec, status } = claim;
  if (metadata.deletionTimestamp) return "is being deleted";
  if (status?.phase === "Lost") return "has lost its volume";
  const name = classNameOf(claim);
  const storageClass = name === "" ? undefined : context.storageClass(name);
  const waitsForPod = storageClass?.volumeBindingMode === "WaitForFirstConsumer";
  if (spec?.volumeName && !isBound(claim) && !waitsForPod) return "is not bound yet";
  // A volume that names the claim is as good as bound to it.
  const volume = spec?.volumeName ? context.volume(spec.volumeName) : waitsForPod && context.volumeNaming(metadata);
  if (volume) return { reach: reachOfVolume(volume), driver: driverOfVolume(volume) };
  if (spec?.volumeName) return `is bound to the volume ${quote(spec.volumeName)}, which does not exist`;
  if (name !== "" && !storageClass) return `names the storage class ${quote(name)}, which does not exist`;
  if (!waitsForPod) {
    if (metadata.uid !== undefined) return "is not bound yet";
    return storageClass ? { reach: reachOfClass(storageClass), driver: driverOfClass(storageClass) } : { reach: [] };
  }
  const driver = driverOfClass(storageClass);
  const selected = metadata.annotations?.[SELECTED_NODE];
  if (selected) return { reach: [...reachOfNode(selected), ...reachOfClass(storageClass)], driver };
  return { driver, wanted: wantedBy(claim, volumeName, storageClass, context) };
}

function wantedBy({ spec = {} }: Claim, name: string, storageClass: StorageClass, context: NeedsContext): WantedVolume {
  const { accessModes = [], volumeMode = "Filesystem", volumeAttributesClassName, selector, resources } = spec;
  const { provisioner, metadata } = storageClass;
  const size = readQuantity(String(resources?.requests?.storage ?? 0))?.amount ?? 0n;
  const canProvision = provisioner !== NO_PROVISIONER;
  return {
    name,
    storageClass: metadata.name,
    size: `${size}`,
    accessModes: accessModes.map((mode) => text("an access mode", mode)),
    volumeMode,
    attributesClass: volumeAttributesClassName || undefined,
    selector: selector && toRequirements(selector),
    provision: canProvision
      ? { reach: reachOfClass(storageClass), needsRoom: context.tracksRoom(provisioner) }
      : undefined,
  };
}
