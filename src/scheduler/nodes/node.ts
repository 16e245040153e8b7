import { UNIT } from "../../model/quantity.ts";
import { type Amounts, amountsKey } from "../../model/resources.ts";
import { type HostPort, labelOf } from "../../model/rules.ts";
import type { Run } from "../running.ts";
import { removeFrom } from "../structures/sorted.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeSpec, Resident } from "../types.ts";
import { Gpus } from "./gpus.ts";
import type { Bucket } from "./room-index.ts";

/** A node and its residents. They can come before the node is described, and stay when it vanishes. */
export class Node {
  readonly residents: Resident[] = [];
  /** Of the tasks that have been granted here, soonest to end first. A trial does not change them. */
  readonly runs: Run[] = [];
  readonly hostPorts: HostPort[] = [];
  readonly used = new Vector();
  readonly gpus = new Gpus();
  /** Where the room index has it, and whether it has changed since. */
  bucket: Bucket | undefined;
  isUnfiled = false;
  /** Its id in the rankings of drains, while it has runs that will end. */
  drainId: number | undefined;
  /** Rises whenever a resident comes or goes. */
  edition = 0;
  #models: readonly string[] = [];
  #spec: NodeSpec | undefined;
  #capacity = new Vector();

  constructor(
    readonly cluster: string,
    readonly name: string,
  ) {}

  get spec(): NodeSpec | undefined {
    return this.#spec;
  }

  set spec(spec: NodeSpec | undefined) {
    this.#spec = spec;
    this.gpus.describe(spec?.gpus ?? []);
    const models = new Set<string>();
    const capacity = new Map(spec?.capacity);
    for (const { model } of this.gpus.all) {
      if (model === undefined) continue;
      capacity.set(model, (models.has(model) ? (capacity.get(model) ?? 0n) : 0n) + UNIT);
      models.add(model);
    }
    this.#models = [...models];
    this.#capacity = sharedCapacity(capacity);
  }

  /** With `gpu/MODEL` for each model that it has. */
  get capacity(): Vector {
    return this.#capacity;
  }

  /** How many more tasks it takes. */
  get slots(): number {
    return Math.max((this.spec?.traits?.maxTasks ?? Number.POSITIVE_INFINITY) - this.residents.length, 0);
  }

  label(key: string): string | undefined {
    return this.spec && labelOf(this.spec.labels, key);
  }

  /** What is left, in the order of the names. A node that shrank under its work has none, never less. */
  free(): Vector {
    const free = this.#capacity.minus(this.used);
    for (const model of this.#models) free.set(model, this.#freeOf(model));
    return free.trim();
  }

  /** Thousandths of the device. */
  gpuUse(id: string): bigint {
    return BigInt(this.gpus.use(id));
  }

  add(resident: Resident): void {
    this.residents.push(resident);
    if (resident.shape.rules?.hostPorts) this.hostPorts.push(...resident.shape.rules.hostPorts);
    this.#count(resident, 1);
  }

  remove(resident: Resident): void {
    removeFrom(this.residents, resident);
    resident.shape.rules?.hostPorts?.forEach((port) => void removeFrom(this.hostPorts, port));
    this.#count(resident, -1);
  }

  #count({ shape: { resources }, gpus = [] }: Resident, times: 1 | -1): void {
    const needs = vectorOf(resources);
    this.used.add(needs, times);
    this.edition++;
    const gpu = needs.roughly("gpu");
    if (gpu > 0) this.gpus.count(gpu * times, gpus);
  }

  /** By its devices, since others' pods are not charged by model. */
  #freeOf(model: string): number {
    let free = 0;
    for (const device of this.gpus.withRoom) if (device.model === model) free += device.free;
    return free;
  }
}

const MOST_CAPACITIES_KEPT = 1000;
const capacities = new Map<string, Vector>();

/** In the order of the names. A cluster has few kinds of node, and those of a kind share one. */
function sharedCapacity(amounts: Amounts): Vector {
  const key = amountsKey(amounts);
  const capacity = capacities.get(key) ?? Vector.from(new Map([...amounts].sort(([a], [b]) => (a < b ? -1 : 1))));
  if (capacities.size >= MOST_CAPACITIES_KEPT) capacities.clear();
  capacities.set(key, capacity);
  return capacity;
}
