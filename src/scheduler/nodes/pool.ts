import { altered } from "../../model/altered.ts";
import type { TopologyLevel } from "../../model/topology.ts";
import { chooseDevices, isByAmount } from "../devices/choice.ts";
import { DeviceLedger } from "../devices/ledger.ts";
import { Storage } from "../storage/storage.ts";
import { Vector } from "../structures/vector.ts";
import { Topology } from "../topology/topology.ts";
import type { NodeAllocation, NodeSpec, Shape } from "../types.ts";
import { AllocationIndex } from "./allocation-index.ts";
import { FreeIndex } from "./free-index.ts";
import { NodeInfo } from "./node.ts";
import { Packing } from "./packing.ts";

/** Taints that Kubernetes puts on a node while it is in some state, and takes off again. */
const TRANSIENT_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

/** Deferred indexing is done anyway at this many nodes, so that no one pass is left with thousands. */
const MOST_DEFERRED = 32;

/** One cluster's nodes. */
export class NodePool {
  /** Whether new work may be placed here. */
  open = false;

  /** The keys of requests that have been found to fit. Only an emptied pool has any. */
  readonly fitted = new Set<string>();
  readonly #index = new FreeIndex();
  /**
   * Nodes that have changed since they were indexed. Indexing waits for a reader, so a run of changes costs one update.
   */
  readonly #awaitingIndex: NodeInfo[] = [];

  readonly packing = new Packing();
  readonly #nodes = new Map<string, NodeInfo>();
  readonly allocations = new AllocationIndex(this.#nodes);
  readonly ledger = new DeviceLedger();
  readonly storage = new Storage();
  #levels: readonly TopologyLevel[] = [];
  readonly #capacity = new Vector();
  readonly #free = new Vector();
  #emptied: NodePool | undefined;
  #topology: Topology | undefined;
  #changedNodes: Set<NodeInfo> | undefined;

  constructor(
    readonly cluster: string,
    private readonly isEmptied = false,
  ) {}

  get size(): number {
    return this.#nodes.size;
  }

  get capacity(): Vector {
    return this.#capacity;
  }

  /** The sum of what is free on the nodes that may take work. */
  get free(): Vector {
    this.#file();
    return this.#free;
  }

  /** The index is valid until the pool next changes. */
  get index(): FreeIndex {
    this.#file();
    return this.#index;
  }

  get topology(): Topology {
    this.#topology ??= new Topology(this.nodes(), this.#levels);
    return this.#topology;
  }

  /** The levels of the cluster's topology, widest first. */
  get levels(): readonly TopologyLevel[] {
    return this.#levels;
  }

  set levels(levels: readonly TopologyLevel[]) {
    this.#levels = levels;
    this.#topology = undefined;
    this.fitted.clear();
    if (this.#emptied) this.#emptied.levels = levels;
  }

  /** Says how many tasks of the shape, up to `most`, the node has the resources and the devices for. */
  places(node: NodeInfo, shape: Shape, most: number): number {
    const places = Math.min(this.index.places(node, shape), most);
    if (places < 1 || isByAmount(node.devices, shape)) return places;
    return chooseDevices(this.ledger, node.devices, shape, places).length;
  }

  node(name: string): NodeInfo | undefined {
    return this.#nodes.get(name);
  }

  /** Returns the nodes that are known to exist. */
  nodes(): NodeInfo[] {
    return [...this.#nodes.values()].filter((node) => node.spec);
  }

  /** Returns also the nodes that only allocations name. A claim's device that several nodes reach is on such a node. */
  everyNode(): Iterable<NodeInfo> {
    return this.#nodes.values();
  }

  /** Adds or updates a node, or removes it if there is no spec. */
  describe(name: string, spec: NodeSpec | undefined): NodeInfo {
    this.fitted.clear();
    if (this.size >= MOST_DEFERRED && !this.isEmptied) this.emptied();
    this.#emptied?.describe(name, spec && atBest(spec));
    this.#topology = undefined;
    this.#changedNodes = undefined;
    const node = this.#nodeCalled(name);
    this.#capacity.add(node.capacity, -1);
    node.spec = spec;
    this.#capacity.add(node.capacity);
    return this.#changed(node);
  }

  /** Passing `node` saves looking it up. */
  add(allocation: NodeAllocation, node = this.#nodeCalled(allocation.node)): NodeInfo {
    node.add(allocation);
    this.allocations.add(allocation, node);
    this.#countUses(allocation, 1);
    // A trial removes allocations and brings them back, and a removed node leaves the map with its last allocation.
    if (!node.spec) this.#nodes.set(node.name, node);
    return this.#changed(node);
  }

  remove(allocation: NodeAllocation, node = this.#nodeCalled(allocation.node)): NodeInfo {
    node.remove(allocation);
    this.allocations.delete(allocation);
    this.#countUses(allocation, -1);
    return this.#changed(node);
  }

  /** Returns the nodes whose allocations have changed since the last call, or undefined if a node itself may have. */
  takeChanged(): readonly NodeInfo[] | undefined {
    this.#file();
    const changed = this.#changedNodes && [...this.#changedNodes];
    if (changed?.length !== 0) this.#changedNodes = new Set();
    return changed;
  }

  /** Returns the same cluster with no work on it and no node cordoned: the most that it could ever have free. */
  emptied(): NodePool {
    if (!this.#emptied) {
      this.#emptied = new NodePool(this.cluster, true);
      this.#emptied.levels = this.#levels;
      for (const { name, spec } of this.#nodes.values()) if (spec) this.#emptied.describe(name, atBest(spec));
    }
    return this.#emptied;
  }

  #countUses({ devices, volumes }: NodeAllocation, times: 1 | -1): void {
    if (devices) for (const use of devices) this.ledger.count(use, times);
    if (volumes) for (const use of volumes) this.storage.count(use, times);
  }

  #nodeCalled(name: string): NodeInfo {
    let node = this.#nodes.get(name);
    if (!node) {
      node = new NodeInfo(this.cluster, name);
      this.#nodes.set(name, node);
    }
    return node;
  }

  #changed(node: NodeInfo): NodeInfo {
    if (!node.awaitsIndexing) this.#awaitingIndex.push(node);
    node.awaitsIndexing = true;
    if (!node.spec && node.allocations.length === 0) this.#nodes.delete(node.name);
    if (this.#awaitingIndex.length >= MOST_DEFERRED) this.#file();
    return node;
  }

  #file(): void {
    for (let node = this.#awaitingIndex.pop(); node; node = this.#awaitingIndex.pop()) {
      node.awaitsIndexing = false;
      this.#changedNodes?.add(node);
      const before = this.#index.delete(node);
      if (before) this.#free.add(before, -1);
      if (!(node.spec?.schedulable || node.spec?.traits?.cordoned) || node.slots === 0) continue;
      const free = node.free();
      this.#index.add(node, free);
      this.#free.add(free);
    }
  }
}

function atBest(spec: NodeSpec): NodeSpec {
  const taints = spec.traits?.taints?.filter(({ key }) => !TRANSIENT_TAINT.test(key));
  // A driver taints a device while it is sick, or while it is being serviced.
  const devices = spec.devices.some(({ published }) => published?.taints.length)
    ? spec.devices.map((each) => ({ ...each, published: each.published && { ...each.published, taints: [] } }))
    : spec.devices;
  return altered(spec, { schedulable: true, devices, traits: spec.traits && altered(spec.traits, { taints }) });
}
