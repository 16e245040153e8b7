import type { KubeNode } from "../../../kube/index.ts";
import type { Device, PublishedDevice } from "../../../model/devices/device.ts";
import { messageOf } from "../../../model/errors.ts";
import { GPU } from "../../../model/gpus.ts";
import { readQuantity, UNIT } from "../../../model/quantity.ts";
import { labelOf } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import type { PodNode } from "../../pods.ts";
import { type GpuConditions, gpuFaultOf } from "./gpu-health.ts";

interface GpuNames {
  readonly gpuResource: string;
  readonly gpuModelLabel: string;
  readonly gpuConditions?: GpuConditions;
}

/** Each GPU is an object in memory, and anyone who can write a node can claim any number of them. */
const MOST_GPUS = 4096;

/** A node that cannot be read takes no work, and says why. */
export function describeNode(node: KubeNode, names: GpuNames): PodNode {
  try {
    return describe(node, names);
  } catch (error) {
    return { name: node.metadata?.name, capacity: {}, unschedulable: `it cannot be read: ${messageOf(error)}` };
  }
}

/** What other objects say of a node. */
export interface Attachments {
  readonly devices: readonly (PublishedDevice & { readonly source: { readonly skipNodeOperations?: unknown } })[];
  readonly volumeLimits: ReadonlyMap<string, number> | undefined;
}

export function withAttachments(node: PodNode, { devices, volumeLimits }: Attachments, names: GpuNames): PodNode {
  if (devices.length === 0 && !volumeLimits) return node;
  const ofNode = labelOf(node.labels ?? {}, names.gpuModelLabel);
  const maySkip = node.traits?.features?.includes("DRAOptionalNodeOperations");
  // Where a device plugin has a resource, the kubelet serves all requests for it from there.
  const isOfPlugin = (resource = ""): boolean => Boolean(readQuantity(String(node.capacity[resource] ?? 0))?.amount);
  const usable = devices
    .filter(({ resource, source }) => !isOfPlugin(resource) && (maySkip || !source.skipNodeOperations))
    .map(({ id, resource, model, partition, published }): Device => {
      return { id, resource, model: resource === GPU ? (model ?? ofNode) : model, partition, published };
    });
  return { ...node, devices: usable, traits: { ...node.traits, volumeLimits } };
}

function describe({ metadata, spec, status }: KubeNode, names: GpuNames): PodNode {
  const { gpuResource, gpuModelLabel, gpuConditions } = names;
  const { name, labels = {} } = metadata;
  const { pods = "0", [gpuResource]: gpus = "0", ...capacity } = status?.allocatable ?? {};
  const gpuCount = count(gpuResource, gpus);
  if (gpuCount > MOST_GPUS) throw new Error(`it has ${gpus} ${gpuResource}, and the most is ${MOST_GPUS}`);
  const model = labelOf(labels, gpuModelLabel);

  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  const detail = ready?.message ? `: ${ready.message}` : "";
  const notReady = ready && ready.status !== "True" ? `it is not ready${detail}` : undefined;
  const cordoned = notReady === undefined && spec?.unschedulable === true;
  const fault = gpuFaultOf(status?.conditions ?? [], gpuConditions);
  return {
    name,
    labels,
    capacity,
    gpus: Array.from({ length: gpuCount }, (_, at) => (model ? { id: `${at}`, model } : { id: `${at}` })),
    unschedulable: cordoned ? "it is cordoned" : notReady,
    ...(notReady && { drained: spec?.unschedulable === true }),
    ...(fault && { fault }),
    unreachable: ready?.status === "Unknown",
    traits: {
      maxTasks: count("pods", pods),
      taints: (spec?.taints ?? []).map(({ key, value, effect }) => ({ key, value, effect })),
      cordoned,
      ...(status?.declaredFeatures && { features: status.declaredFeatures }),
    },
  };
}

function count(resource: string, written: string): number {
  const amount = readQuantity(String(written))?.amount;
  if (amount === undefined) throw new Error(`its ${resource}, ${quote(String(written))}, is not a quantity`);
  return Number(amount / UNIT);
}
