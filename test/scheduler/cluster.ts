// Pods and nodes reach the scheduler in these tests as they do in a running Muster.
import { describeNode, type NeedsContext } from "../../src/executors/kubernetes/needs/index.ts";
import { readQuantity, UNIT } from "../../src/model/quantity.ts";
import type { NodeSpec } from "../../src/scheduler/types.ts";

export const GPU = "nvidia.com/gpu";

export function toSpec(cluster: string, node): NodeSpec {
  const described = describeNode(node, { gpuResource: GPU, gpuModelLabel: "model" });
  const { name, labels = {}, gpus = [], traits, unschedulable } = described;
  const capacity = new Map(Object.entries(described.capacity).map(([key, text]) => [key, readQuantity(text).amount]));
  if (gpus.length > 0) capacity.set("gpu", BigInt(gpus.length) * UNIT);
  return { cluster, name, capacity, gpus, labels, traits, schedulable: unschedulable === undefined };
}

/** Looks things up in a list of objects, each with its `kind`. */
export function contextOf(objects): NeedsContext {
  const find = (kind, name, namespace?) =>
    objects.find(
      ({ kind: its, metadata }) => its === kind && metadata.name === name && metadata.namespace === namespace,
    );
  return {
    gpuResource: GPU,
    claim: (namespace, name) => find("PersistentVolumeClaim", name, namespace),
    volume: (name) => find("PersistentVolume", name),
    storageClass: (name) => find("StorageClass", name),
    namespaces: () => objects.filter(({ kind }) => kind === "Namespace"),
  };
}
