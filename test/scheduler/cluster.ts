// Pods, nodes, devices and volumes reach the scheduler in these tests as they do in a running Muster.
import { toSpec as specOf } from "../../src/control/clusters/nodes.ts";
import { contextOver } from "../../src/executors/kubernetes/devices/context.ts";
import { Inventory } from "../../src/executors/kubernetes/devices/inventory.ts";
import { describeNode, type NeedsContext, withAttachments } from "../../src/executors/kubernetes/needs/index.ts";
import { offerOfCapacity, offerOfVolume } from "../../src/executors/kubernetes/volumes/offers.ts";
import type { NodeSpec } from "../../src/scheduler/types.ts";

export const GPU = "nvidia.com/gpu";
const NAMES = { gpuResource: GPU, gpuModelLabel: "model" };

/** What a list of objects, each with its `kind`, says to the scheduler. Of two with one name, the first counts. */
export class ClusterObjects {
  readonly inventory = new Inventory(NAMES);
  readonly context: NeedsContext;

  constructor(readonly objects = []) {
    const find = (kind, name, namespace?) =>
      this.all(kind).find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
    this.inventory.setClasses(this.all("DeviceClass"), this.all("DeviceTaintRule"));
    for (const slice of this.all("ResourceSlice").toReversed()) this.inventory.setSlice(slice);
    this.inventory.update();
    this.context = {
      gpuResource: GPU,
      claim: (namespace, name) => find("PersistentVolumeClaim", name, namespace),
      volume: (name) => find("PersistentVolume", name),
      volumeNaming: ({ name }) => this.all("PersistentVolume").find(({ spec }) => spec.claimRef?.name === name),
      hasFreeVolume: (name) => this.offers().some(({ volume, storageClass }) => volume && storageClass === name),
      storageClass: (name) => find("StorageClass", name),
      defaultStorageClass: () => undefined,
      tracksRoom: (name) => find("CSIDriver", name)?.spec.storageCapacity ?? false,
      refusedNodes: () => [],
      namespaces: () => this.all("Namespace"),
      priorityOf: () => 0,
      devices: contextOver(this.inventory, {
        whyUnavailable: () => undefined,
        isEnding: () => false,
        claim: (namespace, name) => find("ResourceClaim", name, namespace),
        template: (namespace, name) => find("ResourceClaimTemplate", name, namespace),
      }),
    };
  }

  all(kind: string) {
    return this.objects.filter((object) => object.kind === kind);
  }

  offers() {
    const offers = [
      ...this.all("PersistentVolume").map(offerOfVolume),
      ...this.all("CSIStorageCapacity").map(offerOfCapacity),
    ];
    return offers.filter(Boolean);
  }

  /** With `models`, the node's GPUs are of those, one each. */
  spec(cluster: string, node, models?: string[]): NodeSpec {
    const bare = describeNode(node, NAMES);
    const drivers = this.all("CSINode").find(({ metadata }) => metadata.name === bare.name)?.spec.drivers;
    const volumeLimits = drivers && new Map(drivers.map(({ name, allocatable }) => [name, allocatable.count]));
    const described = withAttachments(bare, { devices: this.inventory.devicesOf(bare), volumeLimits }, NAMES);
    const gpus = models?.map((model, at) => ({ id: `${at}`, model })) ?? described.gpus;
    return specOf(cluster, { ...described, gpus });
  }
}
