import type { Container, PodSpec, PodStatus, ResourceList, ResourceRequirements } from "../../../kube/index.ts";
import { readQuantity } from "../../../model/quantity.ts";
import { type Amounts, addTo } from "../../../model/resources.ts";
import { quote } from "../../../model/wording.ts";

type Sum = Map<string, bigint>;

const MOST_REMEMBERED = 1000;
/** Parsed quantities are cached, since a cluster's pods spell the same few over and over. */
const remembered = new Map<string, bigint>();

/** The resources that a pod takes from its first init container to its end, as the kubelet counts them. */
export function podRequests(spec: PodSpec, status: PodStatus | undefined, gpuResource: string): Amounts {
  const total: Sum = new Map();
  const startingPeak: Sum = new Map();
  for (const container of spec.initContainers ?? []) {
    const requests = containerRequests(container, status);
    if (isSidecar(container)) {
      addTo(total, requests);
    } else {
      addTo(requests, total);
      raise(startingPeak, requests);
    }
  }
  for (const container of spec.containers) addTo(total, containerRequests(container, status));
  raise(total, startingPeak);
  if (spec.resources) applyPodLevel(total, spec.resources);
  if (spec.overhead) addTo(total, read(spec.overhead));

  const gpus = total.get(gpuResource);
  total.delete(gpuResource);
  if (gpus) total.set("gpu", gpus);
  return total;
}

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === "Always";
}

function containerRequests({ name, resources }: Container, status: PodStatus | undefined): Sum {
  // A limit with no request is the request too.
  const wanted = read(resources?.requests, read(resources?.limits));
  const isIt = (each: { name: string }): boolean => each.name === name;
  const actual = status?.containerStatuses?.find(isIt) ?? status?.initContainerStatuses?.find(isIt);
  if (!actual?.resources) return wanted;
  // While a resize is under way the larger size counts, unless the kubelet has refused it for good.
  const refused = status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  const requests = refused ? new Map() : wanted;
  raise(requests, read(actual.resources.requests));
  raise(requests, read(actual.allocatedResources));
  return requests;
}

function applyPodLevel(total: Sum, { requests, limits }: ResourceRequirements): void {
  const isHugePages = (resource: string): boolean => resource.startsWith("hugepages-");
  // The pod's limit stands in for its request only where the containers' requests do not.
  const defaults = new Map([...read(limits)].filter(([resource]) => isHugePages(resource) || !total.has(resource)));
  for (const [resource, amount] of read(requests, defaults)) {
    if (resource !== "cpu" && resource !== "memory" && !isHugePages(resource)) continue;
    if (amount > 0n) total.set(resource, amount);
    else total.delete(resource);
  }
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
