import type { Draft, PersistentVolume, PersistentVolumeClaim, PodVolume } from "../../../kube/index.ts";
import type { ClaimUse, NodeTerm, Obstacle, Requirement } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import { type AnyPod, type NeedsContext, namespaceOf } from "./context.ts";
import { toNodeTerms } from "./selectors.ts";

type Claim = Draft<PersistentVolumeClaim>;
type Reach = NonNullable<ClaimUse["reach"]>;

/** The annotation that tells a claim's provisioner where its first pod goes. */
export const SELECTED_NODE = "volume.kubernetes.io/selected-node";

const NO_PROVISIONER = "kubernetes.io/no-provisioner";
/** Each label that says where a volume is, and the one that took its place. */
const ZONE_LABELS = Object.entries({
  "topology.kubernetes.io/zone": undefined,
  "topology.kubernetes.io/region": undefined,
  "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
});

/** The claims that a pod uses, and the first thing about them that keeps it waiting. */
export function claimRules(pod: AnyPod, context: NeedsContext): { claims: ClaimUse[]; obstacle?: Obstacle } {
  const claims: ClaimUse[] = [];
  let obstacle: Obstacle | undefined;
  for (const volume of pod.spec?.volumes ?? []) {
    if (volume.ephemeral && pod.metadata.uid === undefined) {
      // An ephemeral volume's claim is made once the pod is, and for that pod alone.
      const template = { metadata: {}, spec: volume.ephemeral.volumeClaimTemplate?.spec };
      const reach = reachOf(template, context);
      if (typeof reach === "string") obstacle ??= notReady(volume.name, reach);
      else claims.push({ claim: `${namespaceOf(pod)}/*-${volume.name}`, reach });
      continue;
    }
    const name = claimName(pod, volume);
    if (name === undefined) continue;
    const claim = context.claim(namespaceOf(pod), name);
    const reach = claim ? (whyNotItsOwn(claim, pod, volume) ?? reachOf(claim, context)) : "does not exist";
    const use = { claim: `${namespaceOf(pod)}/${name}`, limit: claim && limitOf(claim) };
    if (typeof reach === "string") obstacle ??= notReady(name, reach);
    claims.push(typeof reach === "string" ? use : { ...use, reach });
  }
  return { claims, obstacle };
}

/** The pod's claims whose volumes are not made until they are told its node, and that have not been told. */
export function claimsToSelect(pod: AnyPod, context: NeedsContext): { namespace: string; name: string }[] {
  const namespace = namespaceOf(pod);
  const names = new Set((pod.spec?.volumes ?? []).flatMap((volume) => claimName(pod, volume) ?? []));
  return [...names].flatMap((name) => {
    const claim = context.claim(namespace, name);
    if (!claim || claim.spec?.volumeName || claim.metadata.annotations?.[SELECTED_NODE]) return [];
    const waits = context.storageClass(className(claim))?.volumeBindingMode === "WaitForFirstConsumer";
    return waits ? { namespace, name } : [];
  });
}

function claimName(pod: AnyPod, volume: PodVolume): string | undefined {
  return volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
}

function className({ metadata, spec }: Claim): string {
  return metadata.annotations?.["volume.beta.kubernetes.io/storage-class"] ?? spec?.storageClassName ?? "";
}

function notReady(claim: string, why: string): Obstacle {
  return { reason: "VolumeNotReady", message: `the claim ${quote(claim)} ${why}` };
}

function whyNotItsOwn(claim: Claim, pod: AnyPod, volume: PodVolume): string | undefined {
  const owned = claim.metadata.ownerReferences?.some(({ uid }) => uid === pod.metadata.uid);
  return volume.ephemeral && !owned ? "was not made for this pod" : undefined;
}

function limitOf({ spec }: Claim): ClaimUse["limit"] {
  const modes = spec?.accessModes ?? [];
  if (modes.includes("ReadWriteOncePod")) return "oneTask";
  // A new volume is made for one node. Where an existing one can go is for its own affinity to say.
  return !spec?.volumeName && modes.every((mode) => mode === "ReadWriteOnce") ? "oneNode" : undefined;
}

/**
 * Returns the nodes that can reach a claim's volume, or else why it cannot be used, in words that complete "the claim
 * …".
 */
function reachOf(claim: Claim, context: NeedsContext): Reach | string {
  const { metadata, spec, status } = claim;
  if (metadata.deletionTimestamp) return "is being deleted";
  if (status?.phase === "Lost") return "has lost its volume";
  if (spec?.volumeName) {
    if (status?.phase === "Pending") return "is not bound yet";
    const volume = context.volume(spec.volumeName);
    return volume ? volumeReach(volume) : `is bound to the volume ${quote(spec.volumeName)}, which does not exist`;
  }
  const name = className(claim);
  const storageClass = name === "" ? undefined : context.storageClass(name);
  if (name !== "" && !storageClass) return `names the storage class ${quote(name)}, which does not exist`;
  const waitsForPod = storageClass?.volumeBindingMode === "WaitForFirstConsumer";
  if (!waitsForPod && metadata.uid !== undefined) return "is not bound yet";
  if (waitsForPod && storageClass.provisioner === NO_PROVISIONER) {
    return "must be matched to a volume that exists, which Muster does not do; set its volumeName";
  }
  const reach: NodeTerm[][] = [];
  const selected = metadata.annotations?.[SELECTED_NODE];
  if (selected) reach.push([{ labels: [], name: [oneOf("metadata.name", [selected])] }]);
  if (storageClass?.allowedTopologies?.length) {
    const terms = storageClass.allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
      matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: "In" as const, values })),
    }));
    reach.push(toNodeTerms(terms));
  }
  return reach;
}

function volumeReach({ metadata, spec }: PersistentVolume): Reach {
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

function oneOf(key: string, values: string[]): Requirement {
  return { key, operator: "In", values };
}

function absent(key: string): Requirement {
  return { key, operator: "DoesNotExist" };
}
