import type {
  Container,
  ContainerStatus,
  PodSpec,
  PodStatus,
  ResourceList,
  ResourceRequirements,
} from "../../../kube/index.ts";
import { GPU } from "../../../model/gpus.ts";
import { readQuantity } from "../../../model/quantity.ts";
import { type Amounts, addTo } from "../../../model/resources.ts";
import { quote } from "../../../model/wording.ts";

type Sum = Map<string, bigint>;

const MOST_REMEMBERED = 1000;
/** Parsed quantities are cached, since a cluster's pods spell the same few over and over. */
const remembered = new Map<string, bigint>();

/** The resources that a pod takes from its first init container to its end, as the kubelet counts them. */
export function podRequests(spec: PodSpec, status: PodStatus | undefined, gpuResource: string): Amounts {
  const total = sumOver(spec, ({ resources }) => wantedIn(resources));
  if (spec.resources) applyPodLevel(total, spec.resources);
  if (status?.containerStatuses ?? status?.initContainerStatuses ?? status?.resources) applyResize(total, spec, status);
  if (spec.overhead) addTo(total, read(spec.overhead));

  const gpus = total.get(gpuResource);
  total.delete(gpuResource);
  if (gpus) total.set(GPU, gpus);
  return total;
}

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === "Always";
}

/** A limit with no request is the request too. */
export function wantedIn(resources: ResourceRequirements | undefined): Sum {
  return read(resources?.requests, read(resources?.limits));
}

function sumOver(spec: PodSpec, requestsOf: (container: Container) => Sum): Sum {
  const total: Sum = new Map();
  const startingPeak: Sum = new Map();
  for (const container of spec.initContainers ?? []) {
    const requests = requestsOf(container);
    if (isSidecar(container)) {
      addTo(total, requests);
    } else {
      addTo(requests, total);
      raise(startingPeak, requests);
    }
  }
  for (const container of spec.containers) addTo(total, requestsOf(container));
  raise(total, startingPeak);
  return total;
}

/**
 * While a resize is under way, the most counts of what is wanted, what the kubelet has set aside, and what is in force.
 * What is wanted does not count if the kubelet has refused it for good.
 */
function applyResize(total: Sum, spec: PodSpec, status: PodStatus): void {
  const statuses = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])];
  const isRefused = status.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  const sumOf = (listOf: (each: ContainerStatus) => ResourceList | undefined): Sum =>
    sumOver(spec, ({ name, resources }) => {
      const its = statuses.find((each) => each.name === name);
      const list = its && listOf(its);
      // A status need not list the resources that cannot be resized.
      return read(list, wantedIn(resources));
    });
  const actual = sumOf(({ resources, allocatedResources }) => allocatedResources ?? resources?.requests);
  raise(
    actual,
    sumOf(({ resources, allocatedResources }) => resources?.requests ?? allocatedResources),
  );
  if (status.resources) {
    const ofPod = read(status.allocatedResources);
    raise(ofPod, read(status.resources.requests));
    for (const [resource, amount] of ofPod) if (isPodLevel(resource) && amount > 0n) actual.set(resource, amount);
  } else if (spec.resources) applyPodLevel(actual, spec.resources);
  if (isRefused) total.clear();
  raise(total, actual);
}

function applyPodLevel(total: Sum, { requests, limits }: ResourceRequirements): void {
  // The pod's limit stands in for its request only where the containers' requests do not.
  const defaults = new Map([...read(limits)].filter(([resource]) => isHugePages(resource) || !total.has(resource)));
  for (const [resource, amount] of read(requests, defaults)) {
    if (!isPodLevel(resource)) continue;
    if (amount > 0n) total.set(resource, amount);
    else total.delete(resource);
  }
}

function isPodLevel(resource: string): boolean {
  return resource === "cpu" || resource === "memory" || isHugePages(resource);
}

function isHugePages(resource: string): boolean {
  return resource.startsWith("hugepages-");
}

function raise(peak: Sum, amounts: Amounts): void {
  for (const [resource, amount] of amounts) if (amount > (peak.get(resource) ?? 0n)) peak.set(resource, amount);
}

function read(list: ResourceList | undefined, into: Sum = new Map()): Sum {
  for (const resource in list) into.set(resource, amountOf(resource, String(list[resource])));
  return into;
}

function amountOf(resource: string, text: string): bigint {
  const known = remembered.get(text);
  if (known !== undefined) return known;
  const amount = readQuantity(text)?.amount;
  if (amount === undefined) throw new Error(`its ${resource}, ${quote(text)}, is not a quantity`);
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(text, amount);
  return amount;
}
