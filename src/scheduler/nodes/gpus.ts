import { modelIn, modelResource } from "../../model/gpus.ts";
import { UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";
import type { NodeSpec, Shape } from "../types.ts";

/** One device, in thousandths. */
export const WHOLE = Number(UNIT);

export interface Device {
  readonly id: string;
  /** The resource that counts its model, if that is known. */
  readonly model: string | undefined;
  readonly free: number;
}

/** What one task needs of a node's devices: so much of each of so many. */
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

/** How many tasks with this need the devices have room for. */
export function gpuPlaces(devices: readonly Device[], need: GpuNeed): number {
  if (need.devices === 0) return Number.POSITIVE_INFINITY;
  let pieces = 0;
  for (const { free, model } of devices) {
    if (need.model === undefined || need.model === model) pieces += Math.floor(free / need.each);
  }
  return Math.floor(pieces / need.devices);
}

/**
 * The devices for each of up to so many tasks. A share takes the fullest device that has room for it. No more is taken
 * of a model than `caps` has for it.
 */
export function chooseGpus(devices: readonly Device[], need: GpuNeed, tasks: number, caps?: Amounts): string[][] {
  const chosen: string[][] = [];
  if (need.devices === 0) {
    while (chosen.length < tasks) chosen.push([]);
    return chosen;
  }
  const taken = new Map<string | undefined, number>();
  let ids: string[] = [];
  for (const { id, model, free } of devices) {
    if (need.model !== undefined && need.model !== model) continue;
    const cap = Number((model === undefined ? undefined : caps?.get(model)) ?? Number.POSITIVE_INFINITY);
    for (let left = free; left >= need.each && chosen.length < tasks; left -= need.each) {
      const total = (taken.get(model) ?? 0) + need.each;
      if (total > cap) break;
      taken.set(model, total);
      if (ids.push(id) < need.devices) continue;
      chosen.push(ids);
      ids = [];
    }
  }
  return chosen;
}

/** A node's devices, and how much of each is in use. */
export class Gpus {
  /** What the node calls their models. */
  products: readonly string[] = [];
  #all: readonly Omit<Device, "free">[] = [];
  readonly #use = new Map<string, number>();
  #used = 0;
  #withRoom: Device[] | undefined;

  describe(gpus: NodeSpec["gpus"]): void {
    this.products = [...new Set(gpus.flatMap(({ model }) => model || []))];
    this.#all = gpus.map(({ id, model }) => ({ id, model: model ? resourceOf(model) : undefined }));
    this.#withRoom = undefined;
  }

  get all(): readonly Omit<Device, "free">[] {
    return this.#all;
  }

  /** Fullest first. */
  get withRoom(): readonly Device[] {
    this.#withRoom ??= this.#findRoom();
    return this.#withRoom;
  }

  use(id: string): number {
    return this.#use.get(id) ?? 0;
  }

  count(amount: number, ids: readonly string[]): void {
    this.#used += amount;
    this.#withRoom = undefined;
    for (const id of ids) {
      const use = this.use(id) + Math.trunc(amount / ids.length);
      if (use === 0) this.#use.delete(id);
      else this.#use.set(id, use);
    }
  }

  #findRoom(): Device[] {
    // Others' pods do not say which devices they have, so they are taken to have the last.
    let unnamed = this.#used;
    for (const { id } of this.#all) unnamed -= this.use(id);
    const devices: Device[] = [];
    let isShared = false;
    for (let at = this.#all.length - 1; at >= 0; at--) {
      const { id, model } = this.#all[at] as Device;
      const left = Math.max(WHOLE - this.use(id), 0);
      const free = Math.max(left - unnamed, 0);
      unnamed -= left - free;
      if (free === 0) continue;
      devices.push({ id, model, free });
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
 * The shape as it is charged on these of a node's devices: with `gpu/MODEL` for each whose model is known. With no ids,
 * it is on devices like the first.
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
  const charged = known.get(first) ?? chargedFor(shape, [first]);
  known.set(first, charged);
  return charged;
}

/** Its GPU is divided evenly among the products. */
function chargedFor(shape: Shape, products: readonly (string | undefined)[]): Shape {
  const each = (shape.resources.get("gpu") ?? 0n) / BigInt(products.length);
  const all = new Map<string, bigint>();
  shape.resources.forEach((amount, resource) => {
    if (modelIn(resource) === undefined) all.set(resource, amount);
  });
  for (const product of products) {
    if (product) all.set(resourceOf(product), (all.get(resourceOf(product)) ?? 0n) + each);
  }
  return { ...shape, resources: all };
}
