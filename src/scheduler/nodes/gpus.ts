import { modelIn, modelResource } from "../../model/gpus.ts";
import { UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";
import { altered } from "../structures/altered.ts";
import type { NodeSpec, Shape } from "../types.ts";

/** One device, in thousandths. */
export const WHOLE = Number(UNIT);

const NO_IDS: readonly string[] = [];

export interface Device {
  readonly id: string;
  /** The resource that counts the device's model, if the model is known. */
  readonly model: string | undefined;
  readonly free: number;
}

/** What one task needs of a node's devices: `each` thousandths of each of so many `devices`. */
export interface GpuNeed {
  readonly devices: number;
  readonly each: number;
  readonly model: string | undefined;
}

export function gpuNeed(resources: Amounts): GpuNeed {
  const amount = Number(resources.get("gpu") ?? 0n);
  let model: string | undefined;
  if (amount > 0) for (const resource of resources.keys()) if (modelIn(resource) !== undefined) model = resource;
  return { devices: Math.ceil(amount / WHOLE), each: Math.min(amount, WHOLE), model };
}

/** Says how many tasks with this need fit on the devices. */
export function gpuPlaces(devices: readonly Device[], need: GpuNeed): number {
  if (need.devices === 0) return Number.POSITIVE_INFINITY;
  let pieces = 0;
  for (const { free, model } of devices) {
    if (need.model === undefined || need.model === model) pieces += Math.floor(free / need.each);
  }
  return Math.floor(pieces / need.devices);
}

/**
 * Chooses the devices for each of up to so many tasks. A share takes the fullest device that it fits on. No more is
 * taken of a model than `caps` has for it.
 */
export function chooseGpus(
  devices: readonly Device[],
  need: GpuNeed,
  tasks: number,
  caps?: Amounts,
): (readonly string[])[] {
  const chosen: (readonly string[])[] = [];
  if (need.devices === 0) {
    while (chosen.length < tasks) chosen.push(NO_IDS);
    return chosen;
  }
  const taken = caps && new Map<string | undefined, number>();
  let ids: string[] = [];
  for (const { id, model, free } of devices) {
    if (need.model !== undefined && need.model !== model) continue;
    const cap = Number((model === undefined ? undefined : caps?.get(model)) ?? Number.POSITIVE_INFINITY);
    for (let left = free; left >= need.each && chosen.length < tasks; left -= need.each) {
      const total = (taken?.get(model) ?? 0) + need.each;
      if (total > cap) break;
      taken?.set(model, total);
      if (ids.push(id) < need.devices) continue;
      chosen.push(ids);
      ids = [];
    }
  }
  return chosen;
}

interface Slot {
  /** The device with all of it free. */
  readonly whole: Device;
  use: number;
}

/** A node's devices, and how much of each is in use. */
export class Gpus {
  /** The node's own names for the models of its devices. */
  products: readonly string[] = [];
  #slots: readonly Slot[] = [];
  /** The use of devices that the node does not list now, by id. */
  readonly #unlisted = new Map<string, number>();
  #used = 0;
  #available: Device[] | undefined;

  describe(gpus: NodeSpec["gpus"]): void {
    this.products = [...new Set(gpus.flatMap(({ model }) => model || []))];
    for (const { whole, use } of this.#slots) if (use !== 0) this.#unlisted.set(whole.id, use);
    this.#slots = gpus.map(({ id, model }) => ({
      whole: { id, model: model ? resourceOf(model) : undefined, free: WHOLE },
      use: this.#unlisted.get(id) ?? 0,
    }));
    for (const { id } of gpus) this.#unlisted.delete(id);
    this.#available = undefined;
  }

  get all(): readonly Omit<Device, "free">[] {
    return this.#slots.map(({ whole }) => whole);
  }

  /** The devices that have something free, fullest first. */
  get available(): readonly Device[] {
    this.#available ??= this.#findAvailable();
    return this.#available;
  }

  use(id: string): number {
    return this.#slotOf(id)?.use ?? this.#unlisted.get(id) ?? 0;
  }

  count(amount: number, ids: readonly string[]): void {
    this.#used += amount;
    this.#available = undefined;
    for (const id of ids) {
      const slot = this.#slotOf(id);
      const use = (slot?.use ?? this.use(id)) + Math.trunc(amount / ids.length);
      if (slot) slot.use = use;
      else if (use === 0) this.#unlisted.delete(id);
      else this.#unlisted.set(id, use);
    }
  }

  #slotOf(id: string): Slot | undefined {
    return this.#slots.find(({ whole }) => whole.id === id);
  }

  #findAvailable(): Device[] {
    // Foreign pods do not say which devices they have, so they are taken to have the last.
    let unnamed = this.#used;
    for (const { use } of this.#slots) unnamed -= use;
    const devices: Device[] = [];
    let isShared = false;
    for (let at = this.#slots.length - 1; at >= 0; at--) {
      const { whole, use } = this.#slots[at] as Slot;
      const left = Math.max(WHOLE - use, 0);
      const free = Math.max(left - unnamed, 0);
      unnamed -= left - free;
      if (free === 0) continue;
      devices.push(free === WHOLE ? whole : { id: whole.id, model: whole.model, free });
      isShared ||= free < WHOLE;
    }
    devices.reverse();
    return isShared ? devices.sort((a, b) => a.free - b.free) : devices;
  }
}

const MOST_PRODUCTS = 1000;
const resources = new Map<string, string>();

function resourceOf(product: string): string {
  const resource = resources.get(product) ?? modelResource(product);
  if (resources.size >= MOST_PRODUCTS) resources.clear();
  resources.set(product, resource);
  return resource;
}

const onOneModel = new WeakMap<Shape, Map<string, Shape>>();

/**
 * Returns the shape as it is charged on these devices of a node, with `gpu/MODEL` for each whose model is known. With
 * no ids, the task is taken to be on devices like the first.
 */
export function withModels(shape: Shape, gpus: NodeSpec["gpus"], ids: readonly string[]): Shape {
  if (!shape.resources.has("gpu")) return shape;
  const first = gpus[0]?.model;
  if (ids.length > 0 && gpus.some(({ model }) => model !== first)) {
    return chargedFor(
      shape,
      ids.map((id) => gpus.find((gpu) => gpu.id === id)?.model),
    );
  }
  if (!first) return shape;
  let known = onOneModel.get(shape);
  if (!known) {
    known = new Map();
    onOneModel.set(shape, known);
  }
  if (!known.has(first)) known.set(first, chargedFor(shape, [first]));
  return known.get(first) as Shape;
}

/** Divides the shape's GPU evenly among the products. */
function chargedFor(shape: Shape, products: readonly (string | undefined)[]): Shape {
  const each = (shape.resources.get("gpu") ?? 0n) / BigInt(products.length);
  const all = new Map<string, bigint>();
  shape.resources.forEach((amount, resource) => {
    if (modelIn(resource) === undefined) all.set(resource, amount);
  });
  for (const product of products) {
    if (product) all.set(resourceOf(product), (all.get(resourceOf(product)) ?? 0n) + each);
  }
  return altered(shape, { resources: all });
}
