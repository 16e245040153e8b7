// The claims that Muster makes, for devices that a pod has asked for only by amount.
import { randomBytes } from "node:crypto";
import type {
  Container,
  DeviceRequest,
  Draft,
  Pod,
  PodResourceClaim,
  PodStatus,
  ResourceClaim,
} from "../../../kube/index.ts";
import { SOURCE_CLAIM } from "../../../model/devices/claim.ts";
import { type DeviceUse, WHOLE } from "../../../model/devices/device.ts";
import { GPU } from "../../../model/gpus.ts";
import { UNIT } from "../../../model/quantity.ts";
import { OWN_CLAIM } from "../../../model/schemas/pod-template.ts";
import { SHARE_ANNOTATION, TASK_LABEL } from "../marks.ts";
import type { AnyPod } from "../needs/context.ts";
import { isSidecar, wantedIn } from "../needs/requests.ts";
import { EXTENDED_ANNOTATION } from "./allocated.ts";
import type { Inventory } from "./inventory.ts";
import { capacityFor, deviceCalled } from "./results.ts";

const LONGEST_STEM = 200;

export interface MadeClaim {
  readonly draft: Draft<ResourceClaim> & {
    readonly metadata: { readonly name: string };
    readonly spec: ResourceClaim["spec"];
  };
  /** The uses, each under the name of its request in the draft. */
  readonly uses: readonly DeviceUse[];
  /** What the pod's status must say of the claim, if its spec does not name it. */
  readonly status?: PodStatus["extendedResourceClaimStatus"];
}

/** Whether the entry is the one that Muster has added for the GPUs of one of its own tasks. */
export function isOwnClaim({ metadata }: AnyPod, { name }: PodResourceClaim): boolean {
  return name === OWN_CLAIM && metadata.labels?.[TASK_LABEL] !== undefined;
}

export function isOwnGpu({ claim, option }: DeviceUse): boolean {
  return claim === SOURCE_CLAIM && option === GPU;
}

/** The random end keeps a claim of an earlier try, which may take a while to go, out of the way. */
export function claimNameFor(pod: string, purpose: string): string {
  return `${pod.slice(0, LONGEST_STEM).replace(/[.-]+$/, "")}-${purpose}-${randomBytes(3).toString("hex")}`;
}

/** Makes the claim for a task's own GPUs, with a request for each. */
export function ownClaim(pod: Pod, name: string, uses: readonly DeviceUse[], inventory: Inventory): MadeClaim {
  const requests = uses.map(({ id, consumed }, at): DeviceRequest => {
    const { gpuClass = "", driver } = deviceCalled(id, inventory).published;
    const capacity =
      consumed && Object.keys(consumed).length > 0 ? { requests: capacityFor(consumed, driver) } : undefined;
    return { name: `${GPU}-${at}`, exactly: { deviceClassName: gpuClass, capacity } };
  });
  const annotations = { [SHARE_ANNOTATION]: `${(uses[0]?.amount ?? WHOLE) / WHOLE}` };
  return {
    draft: { metadata: { ...ownedBy(pod), name, annotations }, spec: { devices: { requests } } },
    uses: uses.map((use, at) => ({ ...use, option: `${GPU}-${at}` })),
  };
}

/** Makes the claim for a pod's extended resources, with the requests and the status that the kubelet expects. */
export function extendedClaim(
  pod: Pod,
  all: readonly DeviceUse[],
  gpuResource: string,
  inventory: Inventory,
): MadeClaim {
  const requests: DeviceRequest[] = [];
  const uses: DeviceUse[] = [];
  const requestMappings: NonNullable<MadeClaim["status"]>["requestMappings"] = [];
  for (const resource of new Set(all.map(({ option = "" }) => option))) {
    const resourceName = resource === GPU ? gpuResource : resource;
    const deviceClassName = inventory.classes.backing(resource)?.metadata.name;
    if (deviceClassName === undefined) throw new Error(`no device class serves ${resourceName} any more`);
    const left = all.filter(({ option }) => option === resource);
    for (const { name, count, containers } of portionsOf(pod, resourceName)) {
      requests.push({ name, exactly: { deviceClassName, allocationMode: "ExactCount", count } });
      uses.push(...left.splice(0, count).map((use) => ({ ...use, option: name })));
      requestMappings.push(...containers.map((containerName) => ({ containerName, resourceName, requestName: name })));
    }
  }
  const name = claimNameFor(pod.metadata.name, "extended-resources");
  const metadata = { ...ownedBy(pod), name, annotations: { [EXTENDED_ANNOTATION]: "true" } };
  return {
    draft: { metadata, spec: { devices: { requests } } },
    uses,
    status: { resourceClaimName: name, requestMappings },
  };
}

interface Portion {
  readonly name: string;
  readonly count: number;
  readonly containers: string[];
  /** The position of the container that has the devices for as long as the pod runs. */
  readonly at: number;
}

/** Each lasting container has devices of its own. An init container borrows those of the containers after it. */
function portionsOf({ spec }: Pod, resource: string): Portion[] {
  const inits = spec.initContainers ?? [];
  const all = [...inits, ...spec.containers];
  const isBrief = (container: Container): boolean => inits.includes(container) && !isSidecar(container);
  const portionOf = (container: Container, count: number, at: number): Portion => {
    const position = [...wantedIn(container.resources).keys()].sort().indexOf(resource);
    return { name: `container-${all.indexOf(container)}-request-${position}`, count, containers: [container.name], at };
  };
  const countOf = ({ resources }: Container): number => Number((wantedIn(resources).get(resource) ?? 0n) / UNIT);
  const lasting = all.flatMap((each, at) =>
    isBrief(each) || countOf(each) === 0 ? [] : portionOf(each, countOf(each), at),
  );
  let extra: Portion | undefined;
  for (const container of all.filter((each) => isBrief(each) && countOf(each) > 0)) {
    const later = lasting.filter(({ at }) => at > all.indexOf(container));
    const enough = later.find(({ count }) => count >= countOf(container));
    for (const { containers } of enough ? [enough] : later) containers.push(container.name);
    const lack = countOf(container) - later.reduce((sum, { count }) => sum + count, 0);
    if (lack <= 0) continue;
    const portion = portionOf(container, Math.max(lack, extra?.count ?? 0), all.length);
    extra = { ...portion, containers: [...(extra?.containers ?? []), container.name] };
  }
  return extra ? [...lasting, extra] : lasting;
}

function ownedBy({ metadata: { name, namespace, uid } }: Pod): Partial<ResourceClaim["metadata"]> {
  return { namespace, ownerReferences: [{ apiVersion: "v1", kind: "Pod", name, uid, controller: true }] };
}
