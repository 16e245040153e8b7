// Whether a device will do for a selection, and what taking it amounts to. Whether it is free is not asked here.
import { UNIT } from "../quantity.ts";
import { tolerates } from "../rules.ts";
import type { Selection } from "./claim.ts";
import { type Capacity, type DeviceUse, type PublishedDevice, partOf, WHOLE } from "./device.ts";
import { selectorFor } from "./selector.ts";

/** A GPU keeps a little memory for itself, so its "half" is slightly less than half. */
const SLACK = 0.95;

export interface Candidate {
  readonly device: PublishedDevice;
  readonly use: DeviceUse;
}

/** Returns undefined if the device will not do. It throws if a selector cannot be evaluated on the device. */
export function candidateFor(selection: Selection, device: PublishedDevice): Candidate | undefined {
  const { selectors, tolerations, resource, hasGpuClass, share } = selection;
  const { published } = device;
  if (resource !== undefined && resource !== device.resource) return undefined;
  if (hasGpuClass && published.gpuClass === undefined) return undefined;
  if (!selectors.every((expression) => selectorFor(expression).matches(published))) return undefined;
  if (!published.taints.every((taint) => tolerates(tolerations, taint))) return undefined;
  const size = device.partition?.size ?? WHOLE;
  if (share && (!servesShare(size, share.amount) || (!published.isShareable && size > share.most))) return undefined;
  const consumed = consumedBy(selection, device);
  if (!consumed) return undefined;
  const parts = [...published.capacity].map(([name, { value }]) => ({
    name,
    amount: consumed.get(name) ?? 0n,
    limit: value,
  }));
  const taken = published.isShareable ? Math.floor((size * partOf(parts)) / WHOLE) : size;
  const use = {
    id: device.id,
    amount: device.resource === undefined ? 0 : Math.max(taken, share?.amount ?? 0),
    consumed: published.isShareable ? toJson(consumed) : undefined,
    counters: countersOf(device),
  };
  return { device, use };
}

const tolerant = new WeakMap<Selection, Selection>();

/** Returns the selection as it would be if it tolerated every taint. It is always one object, since caches go by that. */
export function despiteTaints(selection: Selection): Selection {
  if (!tolerant.has(selection)) tolerant.set(selection, { ...selection, tolerations: [{}] });
  return tolerant.get(selection) ?? selection;
}

export function countersOf({ published: { counters } }: PublishedDevice): DeviceUse["counters"] {
  return counters.length > 0 ? toJson(counters.map(({ id, amount }) => [id, amount])) : undefined;
}

/** Whether a partition of this size is enough for a share. */
export function servesShare(size: number, share: number): boolean {
  return size >= share * SLACK;
}

/** A name with no domain is in the driver's. */
export function qualified(name: string, driver: string): string {
  return name.includes("/") ? name : `${driver}/${name}`;
}

/** Returns what the selection takes of each capacity, or undefined if the device does not offer that. */
function consumedBy({ capacity = {}, share }: Selection, device: PublishedDevice): Map<string, bigint> | undefined {
  const { published, partition } = device;
  const wanted = new Map(Object.entries(capacity).map(([name, each]) => [qualified(name, published.driver), each]));
  if ([...wanted.keys()].some((name) => !published.capacity.has(name))) return undefined;
  const consumed = new Map<string, bigint>();
  const size = Math.max(partition?.size ?? WHOLE, share?.amount ?? 0);
  for (const [name, offered] of published.capacity) {
    const written = wanted.get(name);
    // A share is of whole units, such as bytes, where the device has enough of them.
    const part = share && (offered.value * BigInt(share.amount)) / BigInt(size);
    const ofShare = part !== undefined && part > UNIT ? part - (part % UNIT) : part;
    const amount = roundedUp(written === undefined ? ofShare : BigInt(written), offered);
    if (amount === undefined || amount > offered.value) return undefined;
    consumed.set(name, amount);
  }
  return consumed;
}

/** Returns the least amount that may be requested and is enough. */
function roundedUp(wanted: bigint | undefined, capacity: Capacity): bigint | undefined {
  const { value, validValues, min, max = value, step } = capacity;
  if (wanted === undefined) return capacity.default ?? value;
  if (validValues?.length) return validValues.find((each) => each >= wanted);
  if (min === undefined) return wanted;
  const above = wanted > min ? wanted - min : 0n;
  const amount = min + (step ? ((above + step - 1n) / step) * step : above);
  return amount <= max ? amount : undefined;
}

function toJson(amounts: Iterable<readonly [string, bigint]>): Record<string, string> {
  return Object.fromEntries([...amounts].map(([name, amount]) => [name, `${amount}`]));
}
