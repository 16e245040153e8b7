import { UNIT } from "../../model/quantity.ts";
import { type Amounts, amountsKey } from "../../model/resources.ts";
import { type HostPort, labelOf } from "../../model/rules.ts";
import { NO_USES } from "../devices/amounts.ts";
import { NodeDevices } from "../devices/node-devices.ts";
import { removeFrom } from "../structures/sorted.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeAllocation, NodeSpec } from "../types.ts";
import type { Bucket } from "./free-resources.ts";

/** A node and its allocations. An allocation can come before the node is described, and stay when the node vanishes. */
export class NodeInfo {
  readonly allocations: NodeAllocation[] = [];

  readonly hostPorts: HostPort[] = [];
  readonly used = new Vector();
  devices = new NodeDevices([]);
  /** The node's bucket in the free index, and whether the node has changed since it was put there. */
  bucket: Bucket<NodeInfo> | undefined;
  awaitsIndexing = false;
  /** Where `Running` keeps the node's runs, and its id in the index of end times. Ids are faster than maps here. */
  runListId: number | undefined;
  endTimeId: number | undefined;

  /** How many of the allocations are of claims, which are no tasks. */
  #claims = 0;
  #models: readonly string[] = [];
  #spec: NodeSpec | undefined;
  #capacity = new Vector();
  #spare: { readonly ceiling: Vector; readonly left: Vector } | undefined;

  constructor(
    readonly cluster: string,
    readonly name: string,
  ) {}

  get spec(): NodeSpec | undefined {
    return this.#spec;
  }

  set spec(spec: NodeSpec | undefined) {
    this.#spec = spec;
    this.devices = new NodeDevices(spec?.devices ?? []);
    for (const allocation of this.allocations) this.#countDevices(allocation, 1);
    const models = new Set<string>();
    const capacity = new Map(spec?.capacity);
    for (const { model } of this.devices.wholes) {
      if (model === undefined) continue;
      capacity.set(model, (models.has(model) ? (capacity.get(model) ?? 0n) : 0n) + UNIT);
      models.add(model);
    }
    this.#models = [...models];
    this.#capacity = sharedCapacity(capacity);
  }

  /** The capacity includes a resource for each model of device that the node has. */
  get capacity(): Vector {
    return this.#capacity;
  }

  /** How many more tasks the node's pod limit allows. */
  get slots(): number {
    const tasks = this.allocations.length - this.#claims;
    return Math.max((this.spec?.traits?.maxTasks ?? Number.POSITIVE_INFINITY) - tasks, 0);
  }

  label(key: string): string | undefined {
    return this.spec && labelOf(this.spec.labels, key);
  }

  /**
   * Returns what is left, in the order of the resources' names. A node that shrank under its work has none, never less.
   */
  free(): Vector {
    const free = this.#capacity.minus(this.used);
    for (const model of this.#models) free.set(model, this.#freeOf(model));
    return free.trim();
  }

  /** Returns what the allocations leave under a ceiling, which must not change. The last answer is cached. */
  spareUnder(ceiling: Vector): Vector {
    if (this.#spare?.ceiling !== ceiling) this.#spare = { ceiling, left: ceiling.minus(this.used) };
    return this.#spare.left;
  }

  add(allocation: NodeAllocation): void {
    this.allocations.push(allocation);
    if (allocation.shape.rules?.hostPorts) this.hostPorts.push(...allocation.shape.rules.hostPorts);
    this.#count(allocation, 1);
  }

  remove(allocation: NodeAllocation): void {
    removeFrom(this.allocations, allocation);
    allocation.shape.rules?.hostPorts?.forEach((port) => void removeFrom(this.hostPorts, port));
    this.#count(allocation, -1);
  }

  #count(allocation: NodeAllocation, times: 1 | -1): void {
    this.used.add(vectorOf(allocation.shape.resources), times);
    this.#spare = undefined;
    if (allocation.shape.isClaim) this.#claims += times;
    this.#countDevices(allocation, times);
  }

  #countDevices({ shape, devices = NO_USES }: NodeAllocation, times: 1 | -1): void {
    this.devices.count(shape.resources, devices, times);
  }

  /** Counts what is free of a model by its devices, since foreign pods are not charged by model. */
  #freeOf(model: string): number {
    let free = 0;
    for (const device of this.devices.available) if (device.model === model) free += device.free;
    return free;
  }
}

const MOST_CAPACITIES_KEPT = 1000;
const capacities = new Map<string, Vector>();

/**
 * Returns a capacity in the order of the resources' names. A cluster has few kinds of node, and each kind shares one.
 */
function sharedCapacity(amounts: Amounts): Vector {
  const key = amountsKey(amounts);
  const capacity = capacities.get(key) ?? Vector.from(new Map([...amounts].sort(([a], [b]) => (a < b ? -1 : 1))));
  if (capacities.size >= MOST_CAPACITIES_KEPT) capacities.clear();
  capacities.set(key, capacity);
  return capacity;
}
