// GPUs by amount: whole ones, or a share of one. The free index and packing reckon with these numbers alone.
import { boundOf, type DeviceClaim } from "../../model/devices/claim.ts";
import { type DeviceUse, WHOLE } from "../../model/devices/device.ts";
import { GPU, modelIn } from "../../model/gpus.ts";
import type { Amounts } from "../../model/resources.ts";
import { Vector } from "../structures/vector.ts";
import type { Shape } from "../types.ts";

/** What is left of a whole device. */
export interface FreeDevice {
  readonly id: string;
  /** The resource that counts the device's model, if the model is known. */
  readonly model: string | undefined;
  readonly free: number;
  readonly isPublished: boolean;
}

/** What one task is sure to need of a node's devices: `each` thousandths of each of so many `devices`. */
export interface DeviceNeed {
  readonly devices: number;
  readonly each: number;
  readonly model: string | undefined;
}

export const NO_USES: readonly DeviceUse[] = [];

export function needOf(shape: Shape): DeviceNeed {
  const claims = shape.rules?.deviceClaims;
  const amount = Number(shape.resources.get(GPU) ?? 0n);
  // Claims for parts may be met on many devices, each of which has little left.
  return needFor(claims && !claims.every(takesWholes) ? plainAmountOf(shape, GPU) : amount, shape);
}

export function needFor(amount: number, { resources }: Shape): DeviceNeed {
  return { devices: Math.ceil(amount / WHOLE), each: Math.min(amount, WHOLE), model: narrowedModel(resources) };
}

/** Says how much of a resource the task asks for other than through its claims. */
export function plainAmountOf({ resources, rules }: Shape, resource: string): number {
  const own = rules?.deviceClaims?.filter(({ isPooled }) => !isPooled);
  const claimed = (own && boundOf(own, "least").get(resource)) ?? 0n;
  return Math.max(Number((resources.get(resource) ?? 0n) - claimed), 0);
}

/** Says how many tasks with this need fit on the devices. */
export function placesAmong(devices: readonly FreeDevice[], need: DeviceNeed): number {
  if (need.devices === 0) return Number.POSITIVE_INFINITY;
  let pieces = 0;
  for (const { free, model } of devices) {
    if (need.model === undefined || need.model === model) pieces += Math.floor(free / need.each);
  }
  return Math.floor(pieces / need.devices);
}

/**
 * Chooses devices that are not published for each of up to so many tasks. A share takes the fullest device that it fits
 * on. No more is taken of a model than `caps` has for it.
 */
export function chooseByAmount(
  devices: readonly FreeDevice[],
  need: DeviceNeed,
  tasks: number,
  caps?: Amounts,
): (readonly DeviceUse[])[] {
  const chosen: (readonly DeviceUse[])[] = [];
  if (need.devices === 0) {
    while (chosen.length < tasks) chosen.push(NO_USES);
    return chosen;
  }
  const taken = caps && new Map<string | undefined, number>();
  let uses: DeviceUse[] = [];
  for (const { id, model, free, isPublished } of devices) {
    if (isPublished || (need.model !== undefined && need.model !== model)) continue;
    const cap = Number((model === undefined ? undefined : caps?.get(model)) ?? Number.POSITIVE_INFINITY);
    for (let left = free; left >= need.each && chosen.length < tasks; left -= need.each) {
      const total = (taken?.get(model) ?? 0) + need.each;
      if (total > cap) break;
      taken?.set(model, total);
      if (uses.push({ id, amount: need.each }) < need.devices) continue;
      chosen.push(uses);
      uses = [];
    }
  }
  return chosen;
}

/** Returns the resource of the model that the task has been narrowed to. */
export function narrowedModel(resources: Amounts): string | undefined {
  if (resources.has(GPU)) for (const resource of resources.keys()) if (modelIn(resource) !== undefined) return resource;
  return undefined;
}

/** Adds the most that these resources could be charged of each capped model. */
export function atWorst(resources: Vector, modelCaps: Amounts): Vector {
  const gpu = resources.amounts.get(GPU) ?? 0n;
  const models = new Map<string, bigint>();
  for (const [resource, cap] of modelCaps) if (!resources.has(resource)) models.set(resource, cap < gpu ? cap : gpu);
  return resources.copy().add(Vector.from(models));
}

function takesWholes({ requests }: DeviceClaim): boolean {
  return requests.flat().every(({ count, least }) => !least[GPU] || (count !== "all" && least[GPU] === count * WHOLE));
}
