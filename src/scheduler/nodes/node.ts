import { UNIT } from "../../model/quantity.ts";
import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import { type HostPort, labelOf } from "../../model/rules.ts";
import type { NodeSpec, Resident } from "../types.ts";

/** A node and its residents. They can come before the node is described, and stay when it vanishes. */
export class Node {
  spec: NodeSpec | undefined;
  readonly residents = new Set<Resident>();
  readonly hostPorts: HostPort[] = [];
  readonly #used = new Map<string, bigint>();
  /** Thousandths of each device. */
  readonly #gpuUse = new Map<string, bigint>();

  constructor(
    readonly cluster: string,
    readonly name: string,
  ) {}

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

  /** What is left. A node that shrank under its work has none, never less. */
  free(): Amounts {
    const free = new Map<string, bigint>();
    for (const [resource, capacity] of this.spec?.capacity ?? NOTHING) {
      const left = capacity - (this.#used.get(resource) ?? 0n);
      if (left > 0n) free.set(resource, left);
    }
    return free;
  }

  gpuUse(id: string): bigint {
    return this.#gpuUse.get(id) ?? 0n;
  }

  /** The devices that each of so many tasks with these resources would get. */
  chooseGpus(resources: Amounts, tasks: number): string[][] {
    const each = Number((resources.get("gpu") ?? 0n) / UNIT);
    const chosen: string[][] = [];
    for (let at = 0; at < tasks; at++) chosen.push([]);
    let taken = 0;
    for (const { id } of this.spec?.gpus ?? []) {
      if (taken === each * tasks) break;
      if (!this.#gpuUse.has(id)) chosen[Math.floor(taken++ / each)]?.push(id);
    }
    return chosen;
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
    if (gpus.length === 0) return;
    const each = (resources.get("gpu") ?? 0n) / BigInt(gpus.length);
    for (const id of gpus) {
      const use = this.gpuUse(id) + (times > 0 ? each : -each);
      if (use === 0n) this.#gpuUse.delete(id);
      else this.#gpuUse.set(id, use);
    }
  }
}
