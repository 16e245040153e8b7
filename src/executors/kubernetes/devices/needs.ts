// What a pod needs, or has, because of its resource claims.
import type { PodResourceClaim, ResourceClaim } from "../../../kube/index.ts";
import { boundOf, type DeviceClaim, SOURCE_CLAIM } from "../../../model/devices/claim.ts";
import type { DeviceUse } from "../../../model/devices/device.ts";
import { GPU } from "../../../model/gpus.ts";
import { type Amounts, addTo } from "../../../model/resources.ts";
import type { ClaimUse, Obstacle } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import { type AnyPod, hasNode, type NeedsContext, namespaceOf } from "../needs/context.ts";
import { toNodeTerms } from "../needs/selectors.ts";
import { allocatedTo, isReservedFor, keyOf } from "./allocated.ts";
import { isOwnClaim } from "./made-claims.ts";
import { DeviceObstacle, obstacleFrom, readClaim } from "./requests.ts";

export interface DeviceNeeds {
  /** The pod's resources, with what its claims are charged. */
  readonly resources: Amounts;
  readonly deviceClaims?: readonly DeviceClaim[];
  /** Where the claims that have their devices can be reached. */
  readonly allocated?: readonly ClaimUse[];
  readonly devices?: readonly DeviceUse[];
  readonly obstacle?: Obstacle;
}

/** Returns the name of the claim that a pod uses, which is not known until a template's claim has been made. */
export function claimNameOf({ status }: AnyPod, { name, resourceClaimName }: PodResourceClaim): string | undefined {
  return resourceClaimName ?? status?.resourceClaimStatuses?.find((each) => each.name === name)?.resourceClaimName;
}

export function deviceNeeds(pod: AnyPod, requested: Amounts, context: NeedsContext): DeviceNeeds {
  const isBound = hasNode(pod);
  if (!pod.spec?.resourceClaims?.length && !(isBound && pod.status?.extendedResourceClaimStatus))
    return { resources: requested };
  return isBound ? ofBoundPod(pod, requested, context) : ofWaitingPod(pod, requested, context);
}

function ofBoundPod(pod: AnyPod, requested: Amounts, { devices: context, gpuResource }: NeedsContext): DeviceNeeds {
  const resources = new Map(requested);
  const devices: DeviceUse[] = [];
  const take = (claim: ResourceClaim | undefined, name: string, isShared: boolean): void => {
    if (!claim) return;
    // Of the pods that share a claim, the first pays for it. When that one ends, the next is first.
    const payer = claim.status?.reservedFor?.find(({ resource }) => resource === "pods")?.uid;
    const as = { claim: name, sharedAs: isShared ? keyOf(claim.metadata) : undefined };
    const allocated = allocatedTo(claim, as, payer === pod.metadata.uid, context);
    addTo(resources, allocated.resources);
    devices.push(...allocated.uses);
  };
  const extended = pod.status?.extendedResourceClaimStatus;
  const ofExtended = extended && context.claim(namespaceOf(pod), extended.resourceClaimName);
  for (const { resourceName } of ofExtended?.status?.allocation ? (extended?.requestMappings ?? []) : [])
    resources.delete(resourceName === gpuResource ? GPU : resourceName);
  take(ofExtended, SOURCE_CLAIM, false);
  for (const entry of pod.spec?.resourceClaims ?? []) {
    const name = claimNameOf(pod, entry);
    if (name !== undefined)
      take(
        context.claim(namespaceOf(pod), name),
        entry.name,
        entry.resourceClaimName !== undefined && !isOwnClaim(pod, entry),
      );
  }
  return { resources, devices: devices.length > 0 ? devices : undefined };
}

function ofWaitingPod(pod: AnyPod, requested: Amounts, context: NeedsContext): DeviceNeeds {
  const deviceClaims: DeviceClaim[] = [];
  const allocated: ClaimUse[] = [];
  let obstacle: Obstacle | undefined;
  for (const entry of pod.spec?.resourceClaims ?? []) {
    // The claim for a task's own GPUs is made only after its pod, for the devices that the task has been given.
    if (isOwnClaim(pod, entry)) continue;
    try {
      const need = needFor(pod, entry, context);
      obstacle ??= need.obstacle;
      if (need.reach) allocated.push(need.reach);
      if (need.claim && !deviceClaims.some(({ sharedAs }) => sharedAs && sharedAs === need.claim?.sharedAs))
        deviceClaims.push(need.claim);
    } catch (error) {
      obstacle ??= obstacleFrom(error);
    }
  }
  const resources = new Map(requested);
  addTo(resources, boundOf(deviceClaims, "least"));
  return { resources, deviceClaims, allocated, obstacle };
}

function needFor(
  pod: AnyPod,
  entry: PodResourceClaim,
  { devices: context }: NeedsContext,
): { claim?: DeviceClaim; reach?: ClaimUse; obstacle?: Obstacle } {
  const { name, resourceClaimName, resourceClaimTemplateName: templateName } = entry;
  const [namespace, { uid }] = [namespaceOf(pod), pod.metadata];
  const subject = `its resource claim ${quote(resourceClaimName ?? name)}`;
  const notReady = (why: string): DeviceObstacle => new DeviceObstacle("DeviceNotReady", `${subject} ${why}`);
  const unavailable = context.whyUnavailable();
  if (unavailable)
    throw new DeviceObstacle("Unsupported", `Muster cannot evaluate ${subject}: the cluster ${unavailable}`);
  const claimName = claimNameOf(pod, entry);
  const claim = claimName === undefined ? undefined : context.claim(namespace, claimName);
  if (!claim) {
    if (resourceClaimName !== undefined) throw notReady("does not exist");
    if (templateName === undefined) throw new DeviceObstacle("Unsupported", `Muster cannot evaluate ${subject}`);
    // A status with no claim's name means that the pod needs none.
    if (claimName === undefined && pod.status?.resourceClaimStatuses?.some((each) => each.name === name)) return {};
    const template = context.template(namespace, templateName);
    if (!template) throw notReady(`names the template ${quote(templateName)}, which does not exist`);
    const obstacle = { reason: "DeviceNotReady", message: `${subject} has not been made from its template yet` };
    return { claim: readClaim({ name }, template.spec.spec, subject, context), obstacle: uid ? obstacle : undefined };
  }
  const { metadata, spec, status } = claim;
  if (metadata.deletionTimestamp) throw notReady("is being deleted");
  if (resourceClaimName === undefined && !metadata.ownerReferences?.some((owner) => owner.uid === uid))
    throw notReady("was not made for this pod");
  // What is reserved for a pod that has no node was left by a bind that failed, or is of one that is under way.
  if (!status?.allocation || isReservedFor(claim, uid)) {
    const sharedAs = resourceClaimName === undefined ? undefined : keyOf(metadata);
    return { claim: readClaim({ name, sharedAs }, spec, subject, context) };
  }
  // A preempted pod that joined again would keep the devices from the job that they are being cleared for.
  const areEnding = (status.reservedFor ?? []).map((consumer) => context.isEnding({ ...consumer, namespace }));
  if (areEnding.includes(true) && !areEnding.includes(false))
    throw notReady("is being released by pods that are ending");
  const terms = status.allocation.nodeSelector?.nodeSelectorTerms;
  return { reach: { claim: `${keyOf(metadata)} for devices`, reach: terms && [toNodeTerms(terms)] } };
}
