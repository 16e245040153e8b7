import { UNIT } from "../../model/quantity.ts";
import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import { type HostPort, labelOf } from "../../model/rules.ts";
import type { NodeSpec, Resident } from "../types.ts";
import { Gpus } from "./gpus.ts";

/** A node and its residents. They can come before the node is described, and stay when it vanishes. */
export class Node {
  readonly residents = new Set<Resident>();
  readonly hostPorts: HostPort[] = [];
  readonly #used = new Map<string, bigint>();
  readonly gpus = new Gpus();
  readonly #models = new Set<string>();
  #spec: NodeSpec | undefined;
  #capacity = NOTHING;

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
    this.#models.clear();
    const capacity = new Map(spec?.capacity);
    for (const { model } of this.gpus.all) {
      if (model === undefined) continue;
      capacity.set(model, (this.#models.has(model) ? (capacity.get(model) ?? 0n) : 0n) + UNIT);
      this.#models.add(model);
    }
    this.#capacity = new Map([...capacity].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** With `gpu/MODEL` for each model that it has. */
  get capacity(): Amounts {
    return this.#capacity;
  }

  get used(): Amounts {
    return this.#used;
  }

  /** How many more tasks it takes. */
  get slots(): number {
    return Math.max((this.spec?.traits?.maxTasks ?? Number.POSITIVE_INFINITY) - this.residents.size, 0);
  }

  label(key: string): string | undefined {
    return this.spec && labelOf(this.spec.labels, key);
  }

  /** What is left, in the order of the names. A node that shrank under its work has none, never less. */
  free(): Amounts {
    const free = new Map<string, bigint>();
    this.#capacity.forEach((capacity, resource) => {
      const left = this.#models.has(resource) ? this.#freeOf(resource) : capacity - (this.#used.get(resource) ?? 0n);
      if (left > 0n) free.set(resource, left);
    });
    return free;
  }

  /** Thousandths of the device. */
  gpuUse(id: string): bigint {
    return BigInt(this.gpus.use(id));
  }

  add(resident: Resident): void {
    this.residents.add(resident);
    if (resident.shape.rules?.hostPorts) this.hostPorts.push(...resident.shape.rules.hostPorts);
    this.#count(resident, 1);
  }

  remove(resident: Resident): void {
    this.residents.delete(resident);
    for (const port of resident.shape.rules?.hostPorts ?? []) this.hostPorts.splice(this.hostPorts.indexOf(port), 1);
    this.#count(resident, -1);
  }

  #count({ shape: { resources }, gpus = [] }: Resident, times: 1 | -1): void {
    addTo(this.#used, resources, times);
    const gpu = resources.get("gpu");
    if (gpu) this.gpus.count(Number(gpu) * times, gpus);
  }

  /** By its devices, since others' pods are not charged by model. */
  #freeOf(model: string): bigint {
    let free = 0;
    for (const device of this.gpus.withRoom) if (device.model === model) free += device.free;
    return BigInt(free);
  }
}
