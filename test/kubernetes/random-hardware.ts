// A random cluster with published devices and volumes, and random pods that claim them.
import { claimOf, classOf, DRIVER, sliceOf } from "../harness/kube/devices.ts";
import { Draws } from "./draws.ts";

const HOST = "kubernetes.io/hostname";
const GPU = "nvidia.com/gpu";
const NICS = "nic.example.com";
const NUMA = `${DRIVER}/numa`;
const NODES = Array.from({ length: 70 }, (_, at) => `node-${at}`);
const namespace = "default";

const memory = (value) => ({ memory: { value } });

export class RandomHardware extends Draws {
  /** Nodes, slices, classes, volumes and claims, each with its `kind`. */
  readonly objects = [];
  readonly pods = [];
  readonly #shared = [];

  constructor(seed: string, pods: number) {
    super(seed);
    const ofDriver = `device.driver == "${DRIVER}"`;
    const late = (name, provisioner) => ({
      kind: "StorageClass",
      metadata: { name },
      provisioner,
      volumeBindingMode: "WaitForFirstConsumer",
    });
    this.objects.push(
      classOf("any", { cel: `${ofDriver} && A.kind != "shared"` }),
      classOf("shared", { cel: `${ofDriver} && A.kind == "shared"` }),
      classOf("whole", { cel: `${ofDriver} && A.kind == "whole"`, extendedResourceName: GPU }),
      classOf("nic", { cel: `device.driver == "${NICS}"` }),
      late("local", "kubernetes.io/no-provisioner"),
      late("lvm", "lvm.example.com"),
      late("network", "disk.example.com"),
      { kind: "CSIDriver", metadata: { name: "lvm.example.com" }, spec: { storageCapacity: true } },
      sliceOf("fabric", {
        driver: NICS,
        nodeSelector: { nodeSelectorTerms: [{ matchExpressions: [{ key: "rack", operator: "In", values: ["a"] }] }] },
        devices: { f0: { [NUMA]: 0 }, f1: { [NUMA]: 1 } },
      }),
    );
    for (const name of NODES) this.#addNode(name);
    for (let at = 0; at < pods; at++) this.pods.push(this.#pod(`pod-${at}`));
    // Without the fields that are undefined, as on the wire.
    [this.objects, this.pods] = JSON.parse(JSON.stringify([this.objects, this.pods]));
  }

  #addNode(name) {
    const source = this.pick("plugin", "plain", "plain", "plain", "partitioned", "shared");
    const allocatable = { cpu: "64", memory: "64Gi", pods: "110", [GPU]: source === "plugin" ? "2" : undefined };
    const labels = { [HOST]: name, rack: this.pick("a", "b") };
    const drivers = [{ name: "disk.example.com", nodeID: name, allocatable: { count: this.pick(0, 1, 2) } }];
    this.objects.push(
      { kind: "Node", metadata: { name, labels }, status: { allocatable, capacity: allocatable } },
      { kind: "CSINode", metadata: { name }, spec: { drivers } },
    );
    if (source !== "plugin") this.objects.push(sliceOf(name, this.#gpus(source)));
    this.maybe(0.4, () =>
      this.objects.push(sliceOf(name, { driver: NICS, devices: { nic: { [NUMA]: this.pick(0, 1) } } })),
    );
    this.maybe(0.6, () => this.objects.push(...this.oneOrTwo((_, at) => this.#volume(name, at))));
    this.maybe(0.7, () =>
      this.objects.push({
        kind: "CSIStorageCapacity",
        metadata: { name, namespace },
        storageClassName: "lvm",
        capacity: this.pick("5Gi", "50Gi"),
        maximumVolumeSize: this.maybe(0.3, () => "8Gi"),
        nodeTopology: { matchLabels: { [HOST]: name } },
      }),
    );
  }

  #gpus(source) {
    const gpu = (kind, more = {}) => ({
      kind,
      model: this.pick("h100", "a100"),
      numa: this.pick(0, 1),
      more: { capacity: memory(this.pick("40Gi", "80Gi")), ...more },
    });
    const part = (kind, value) => ({
      ...gpu(kind, { consumesCounters: [{ counterSet: "gpu", counters: memory(value) }] }),
      numa: 0,
    });
    if (source === "shared") return { devices: { s0: gpu("shared", { allowMultipleAllocations: true }) } };
    if (source === "partitioned") {
      const devices = { all: part("whole", "80Gi"), p0: part("part", "40Gi"), p1: part("part", "40Gi") };
      return { sharedCounters: [{ name: "gpu", counters: memory("80Gi") }], devices };
    }
    const taints = () => this.maybe(0.15, () => [{ key: "xid", effect: this.pick("NoSchedule", "NoExecute") }]);
    const names = Array.from({ length: this.pick(2, 4, 8) }, (_, at) => `d${at}`);
    return { devices: Object.fromEntries(names.map((name) => [name, gpu("whole", { taints: taints() })])) };
  }

  #volume(node, at) {
    const nodeSelectorTerms = [{ matchExpressions: [{ key: HOST, operator: "In", values: [node] }] }];
    return {
      kind: "PersistentVolume",
      metadata: { name: `${node}-${at}`, labels: { speed: this.pick("fast", "slow") } },
      spec: {
        storageClassName: "local",
        capacity: { storage: this.pick("5Gi", "20Gi") },
        accessModes: this.pick(["ReadWriteOnce"], ["ReadWriteOnce", "ReadOnlyMany"]),
        volumeMode: this.pick("Filesystem", "Filesystem", "Filesystem", "Block"),
        local: { path: "/data" },
        nodeAffinity: { required: { nodeSelectorTerms } },
      },
      status: { phase: this.pick("Available", "Available", "Available", "Released") },
    };
  }

  #option() {
    return {
      cel: this.maybe(0.6, () =>
        this.pick(
          'A.model == "h100"',
          'A.model.matches("^a[0-9]+$") && A.numa in [0]',
          'A.kind != "whole"',
          `device.capacity["${DRIVER}"].memory.compareTo(quantity("64Gi")) >= 0`,
          "has(A.colour) || A.?numa.orValue(0) > 0",
        ),
      ),
      count: this.pick(1, 1, 1, 2, 3),
      tolerations: this.maybe(0.3, () => [
        { key: "xid", operator: "Exists", effect: this.pick("NoSchedule", undefined) },
      ]),
    };
  }

  #resourceClaim(name) {
    if (this.#shared.length > 0 && this.random() < 0.12) return this.pick(...this.#shared);
    const request = () => this.maybe(0.25, () => ({ options: [this.#option(), this.#option()] })) ?? this.#option();
    const requests = [...this.oneOrTwo(request), ...(this.maybe(0.2, () => [{ class: "nic" }]) ?? [])];
    const usual = { requests, constraints: this.maybe(0.35, () => [{ matchAttribute: NUMA }]) };
    // These two stand alone, since kube-scheduler 1.34 misjudges them or crashes when they are mixed with the rest.
    const all = { ...this.#option(), class: "whole", count: undefined, allocationMode: "All" };
    const part = { class: "shared", capacity: { requests: { memory: this.pick("10Gi", "30Gi", "50Gi") } } };
    const fields = this.pick(usual, usual, usual, usual, usual, all, part);
    this.objects.push(claimOf(name, { namespace, shared: true, ...fields }));
    this.#shared.push(name);
    return name;
  }

  #volumeClaim(name) {
    const storageClassName = this.pick("local", "local", "lvm", "network");
    const ofLocal = {
      selector: this.maybe(0.3, () => ({ matchLabels: { speed: "fast" } })),
      accessModes: [this.pick("ReadWriteOnce", "ReadWriteOnce", "ReadOnlyMany")],
    };
    const spec = {
      storageClassName,
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: this.pick("1Gi", "6Gi", "10Gi") } },
      ...(storageClassName === "local" && ofLocal),
    };
    this.objects.push({ kind: "PersistentVolumeClaim", metadata: { name, namespace }, spec });
    return { name, persistentVolumeClaim: { claimName: name } };
  }

  #pod(name) {
    const wants = this.pick("claim", "claim", "claim", "plain", "volume", "volume");
    const limits = wants === "plain" ? { [GPU]: this.pick("1", "1", "2", "3") } : undefined;
    const spec = {
      containers: [{ name: "main", image: "none", resources: { limits } }],
      // A pod that may go anywhere fits somewhere, which says little. So most are held to one node.
      nodeSelector: this.maybe(0.8, () => ({ [HOST]: this.pick(...NODES) })),
      resourceClaims:
        wants === "claim" ? [{ name: "devices", resourceClaimName: this.#resourceClaim(name) }] : undefined,
      volumes: wants === "volume" ? [this.#volumeClaim(name)] : undefined,
    };
    return { metadata: { name, namespace }, spec };
  }
}
