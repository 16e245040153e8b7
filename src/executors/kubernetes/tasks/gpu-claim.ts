// A task that asks for GPUs gets them through a claim of Muster's making, where its node has them as published devices.
import type { Container } from "../../../kube/index.ts";
import { GPU } from "../../../model/gpus.ts";
import { formatQuantity } from "../../../model/quantity.ts";
import { MAIN_CONTAINER, OWN_CLAIM } from "../../../model/schemas/pod-template.ts";
import type { GroupSpec } from "../../contract.ts";
import type { AllocatedLaunch } from "../../pods.ts";
import { claimNameFor, isOwnGpu } from "../devices/made-claims.ts";
import type { PodDraft } from "./template.ts";

/** Whether the group's own request is the pod's only one for GPUs, so that one claim can stand for it. */
export function mayClaimGpus({ spec }: PodDraft, gpuResource: string): boolean {
  const asks = ({ resources }: Container): boolean =>
    (resources?.limits?.[gpuResource] ?? resources?.requests?.[gpuResource]) !== undefined;
  const all = [spec.initContainers ?? [], spec.containers].flat();
  return all.every((container) => container?.name === MAIN_CONTAINER || !asks(container ?? {}));
}

export function claimsGpus(pod: PodDraft, task: AllocatedLaunch, gpuResource: string): boolean {
  return task.resources.has(GPU) && task.devices.some(isOwnGpu) && mayClaimGpus(pod, gpuResource);
}

export function hasGpuClaim({ spec }: PodDraft): boolean {
  return spec.resourceClaims?.some(({ name }) => name === OWN_CLAIM) ?? false;
}

/** Replaces the main container's request for GPUs by a claim, which is made once the pod is. */
export function withGpuClaim(pod: PodDraft, task: AllocatedLaunch, gpuResource: string): PodDraft {
  const entry = { name: OWN_CLAIM, resourceClaimName: claimNameFor(task.id, GPU) };
  const { metadata, spec } = changingMain(pod, ({ requests = {}, limits = {}, claims = [] }) => {
    const [{ [gpuResource]: _, ...otherRequests }, { [gpuResource]: __, ...otherLimits }] = [requests, limits];
    return { requests: otherRequests, limits: otherLimits, claims: [...claims, { name: OWN_CLAIM }] };
  });
  return { metadata, spec: { ...spec, resourceClaims: [...(spec.resourceClaims ?? []), entry] } };
}

/** Undoes `withGpuClaim`, so that the pod stands for any of its group, whichever node that goes to. */
export function withoutGpuClaim(pod: PodDraft, group: GroupSpec, gpuResource: string): PodDraft {
  if (!hasGpuClaim(pod)) return pod;
  const gpus = { [gpuResource]: formatQuantity(GPU, group.resources.get(GPU) ?? 0n) };
  const { metadata, spec } = changingMain(pod, (resources) => ({
    ...resources,
    limits: { ...resources.limits, ...gpus },
  }));
  return { metadata, spec: { ...spec, resourceClaims: spec.resourceClaims?.filter(({ name }) => name !== OWN_CLAIM) } };
}

function changingMain(
  { metadata, spec }: PodDraft,
  change: (resources: NonNullable<Container["resources"]>) => Container["resources"],
): PodDraft {
  const containers = spec.containers.map((each) =>
    each.name === MAIN_CONTAINER ? { ...each, resources: change(each.resources ?? {}) } : each,
  );
  return { metadata, spec: { ...spec, containers } };
}
