import { altered } from "../../model/altered.ts";
import { type Device, type DeviceUse, modelResourceOf } from "../../model/devices/device.ts";
import { GPU, modelIn, modelResource } from "../../model/gpus.ts";
import { amountsKey } from "../../model/resources.ts";
import type { Shape } from "../types.ts";

/** Equal charges are one object, so that all that is worked out about a shape is shared. */
const charged = new WeakMap<Shape, Map<string, Shape>>();

/**
 * Returns the shape as it is charged with these uses of a node's devices: for what its claims really got, and with
 * `gpu/MODEL` for each GPU whose model is known. GPU that no use accounts for is taken to be like the node's first.
 * A shape that asks for claims has only the least that they could get, so then the uses say all that it takes of devices.
 */
export function chargedFor(
  shape: Shape,
  devices: readonly Device[],
  uses: readonly DeviceUse[],
  areAllUses = (shape.rules?.deviceClaims ?? shape.rules?.deviceSources) !== undefined,
): Shape {
  const hasClaims = uses.some(({ claim }) => claim !== undefined);
  if (!hasClaims && !shape.resources.has(GPU)) return shape;
  const first = firstModelOf(devices);
  if (!hasClaims && devices.every(({ model }) => model === first)) {
    return first ? remembered(shape, first, () => amountsFor(shape, devices, [], false)) : shape;
  }
  const areKnown = uses.every(({ id }) => devices.some((device) => device.id === id));
  const amounts = amountsFor(shape, devices, uses, hasClaims && areAllUses && areKnown);
  return remembered(shape, amountsKey(amounts), () => amounts);
}

/** The uses of a task whose GPUs are known only by their ids. */
export function usesByIds({ resources }: Shape, ids: readonly string[]): DeviceUse[] {
  return ids.map((id) => ({ id, amount: Math.trunc(Number(resources.get(GPU) ?? 0n) / ids.length) }));
}

function amountsFor(
  { resources }: Shape,
  devices: readonly Device[],
  uses: readonly DeviceUse[],
  isSettled: boolean,
): Map<string, bigint> {
  const used = new Map<string, bigint>();
  const add = (resource: string | undefined, amount: bigint): void => {
    if (resource !== undefined && amount > 0n) used.set(resource, (used.get(resource) ?? 0n) + amount);
  };
  for (const { id, amount } of uses) {
    const device = devices.find((each) => each.id === id);
    if (device) for (const resource of [device.resource, modelResourceOf(device)]) add(resource, BigInt(amount));
  }
  const firstModel = firstModelOf(devices);
  const isReplaced = (resource: string): boolean =>
    modelIn(resource) !== undefined || (isSettled && devices.some((device) => device.resource === resource));
  const kept = new Map([...resources].filter(([resource]) => !isReplaced(resource)));
  if (firstModel) add(modelResource(firstModel), (kept.get(GPU) ?? 0n) - (used.get(GPU) ?? 0n));
  return new Map([...kept, ...[...used].filter(([resource]) => isReplaced(resource))]);
}

function firstModelOf(devices: readonly Device[]): string | undefined {
  return devices.find(({ resource }) => resource === GPU)?.model;
}

function remembered(shape: Shape, key: string, amounts: () => Map<string, bigint>): Shape {
  const known = charged.get(shape) ?? new Map<string, Shape>();
  if (known.size === 0) charged.set(shape, known);
  if (!known.has(key)) known.set(key, altered(shape, { resources: amounts() }));
  return known.get(key) as Shape;
}
