// Reads the ResourceSlices of one pool into devices.
import type {
  Counters,
  DeviceAttribute,
  DeviceCapacity,
  DeviceTaint,
  DeviceTaintRule,
  NodeAccess,
  ResourceSlice,
  SliceDevice,
} from "../../../kube/index.ts";
import {
  type Attribute,
  type Capacity,
  type Device,
  isMemory,
  type Published,
  type PublishedDevice,
  partOf,
  WHOLE,
} from "../../../model/devices/device.ts";
import { qualified, servesShare } from "../../../model/devices/selection.ts";
import { readQuantity } from "../../../model/quantity.ts";
import type { Taint } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";

/** The attributes in which drivers name a device's model, likeliest first. */
const MODEL_ATTRIBUTES = ["productName", "model", "product"];

export interface PoolDevice extends PublishedDevice {
  readonly source: {
    readonly pool: string;
    readonly access: NodeAccess;
    readonly skipNodeOperations: string[] | undefined;
  } & Pick<SliceDevice, "name" | "bindsToNode" | "bindingConditions" | "bindingFailureConditions">;
}

export interface Pool {
  readonly devices: readonly PoolDevice[];
  /** Why none of the devices may be allocated, in words that complete "the pool …". */
  readonly fault?: string;
}

/** What the cluster's classes make of a device. */
export type Classify = (device: Published, isPartition: boolean) => { resource: string; gpuClass?: string };

export function poolId({ driver, pool }: { driver: string; pool: string }): string {
  return `${driver}/${pool}`;
}

export function deviceId(device: { driver: string; pool: string; device: string }): string {
  return `${poolId(device)}/${device.device}`;
}

/** Only the slices of the pool's latest generation count. */
export function readPool(all: readonly ResourceSlice[], rules: readonly DeviceTaintRule[], classify: Classify): Pool {
  const generation = Math.max(...all.map(({ spec }) => spec.pool.generation ?? 0));
  const slices = all
    .filter(({ spec }) => (spec.pool.generation ?? 0) === generation)
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const sets = new Map(slices.flatMap(({ spec }) => spec.sharedCounters ?? []).map((set) => [set.name, set.counters]));
  const listed = slices.flatMap(({ spec }) => (spec.devices ?? []).map((device) => ({ spec, device })));
  const wholes = wholesAmong(
    sets,
    listed.map(({ device }) => device),
  );
  const devices = listed.map(({ spec, device }): PoolDevice => {
    const { driver, skipNodeOperations } = spec;
    const { name, bindsToNode, bindingConditions, bindingFailureConditions } = device;
    const at = { driver, pool: spec.pool.name, device: name };
    const { nodeName, nodeSelector, allNodes } = spec.perDeviceNodeSelection ? device : spec;
    const partition = partitionOf(device, wholes, poolId(at));
    const described = describe(device, at, sets, rules);
    const { resource, gpuClass } = classify(described, partition !== undefined);
    return {
      id: deviceId(at),
      resource: nodeName ? resource : undefined,
      model: modelOf(described),
      partition,
      published: gpuClass === undefined || !nodeName ? described : { ...described, gpuClass },
      source: {
        pool: at.pool,
        name,
        access: { nodeName, nodeSelector, allNodes },
        skipNodeOperations,
        bindsToNode,
        bindingConditions,
        bindingFailureConditions,
      },
    };
  });
  return { devices, fault: faultIn(slices, sets) };
}

function faultIn(slices: readonly ResourceSlice[], sets: ReadonlyMap<string, Counters>): string | undefined {
  const expected = slices[0]?.spec.pool.resourceSliceCount;
  if (slices.length !== expected) return `has ${slices.length} of its ${expected} slices`;
  const names = new Set<string>();
  for (const device of slices.flatMap(({ spec }) => spec.devices ?? [])) {
    const name = quote(device.name);
    if (names.size === names.add(device.name).size) return `lists the device ${name} twice`;
    if (device.nodeAllocatableResources ?? device.nodeAllocatableResourceMappings)
      return `maps the device ${name} to its node's own resources, which Muster cannot evaluate`;
    for (const { counterSet, counters } of device.consumesCounters ?? []) {
      const unknown = Object.keys(counters).find((counter) => !Object.hasOwn(sets.get(counterSet) ?? {}, counter));
      if (unknown !== undefined)
        return `has no counter ${quote(`${counterSet}/${unknown}`)}, which its device ${name} uses`;
    }
  }
  return undefined;
}

function describe(
  device: SliceDevice,
  at: { driver: string; pool: string; device: string },
  sets: ReadonlyMap<string, Counters>,
  rules: readonly DeviceTaintRule[],
): Published {
  const { driver } = at;
  const named = <Written, Value>(
    all: Record<string, Written> = {},
    read: (written: Written) => Value,
  ): Map<string, Value> =>
    new Map(Object.entries(all).map(([name, written]) => [qualified(name, driver), read(written)]));
  const isFor = ({ spec: { deviceSelector } }: DeviceTaintRule): boolean =>
    deviceSelector !== undefined &&
    Object.entries(at).every(([field, value]) => (deviceSelector[field as keyof typeof at] ?? value) === value);
  return {
    driver,
    attributes: named(device.attributes, toAttribute),
    capacity: named(device.capacity, toCapacity),
    isShareable: device.allowMultipleAllocations === true,
    taints: [...(device.taints ?? []), ...rules.filter(isFor).map(({ spec }) => spec.taint)].flatMap(toTaint),
    counters: (device.consumesCounters ?? []).flatMap(({ counterSet, counters }) =>
      Object.entries(counters).map(([name, { value }]) => ({
        id: `${poolId(at)}/${counterSet}/${name}`,
        amount: amountOf(value),
        limit: amountOf(sets.get(counterSet)?.[name]?.value),
      })),
    ),
  };
}

/**
 * Returns the sets of counters that stand for one whole device each: those with memory, and those that one device takes
 * all of. Any other is a budget that whole devices share, such as for power.
 */
function wholesAmong(sets: ReadonlyMap<string, Counters>, devices: readonly SliceDevice[]): Map<string, Counters> {
  const consumed = devices.flatMap(({ consumesCounters = [] }) => consumesCounters);
  const isWhole = ([name, limits]: [string, Counters]): boolean =>
    Object.keys(limits).some(isMemory) ||
    consumed.some(({ counterSet, counters }) => counterSet === name && servesShare(sizeIn(limits, counters), WHOLE));
  return new Map([...sets].filter(isWhole));
}

function partitionOf(device: SliceDevice, wholes: ReadonlyMap<string, Counters>, pool: string): Device["partition"] {
  const consumed = device.consumesCounters?.find(({ counterSet }) => wholes.has(counterSet));
  if (!consumed) return undefined;
  const size = sizeIn(wholes.get(consumed.counterSet) ?? {}, consumed.counters);
  return { of: `${pool}/${consumed.counterSet}`, size: Math.min(Math.max(size, 1), WHOLE) };
}

function sizeIn(limits: Counters, consumed: Counters): number {
  return partOf(
    Object.entries(limits).map(([name, { value }]) => ({
      name,
      amount: amountOf(consumed[name]?.value),
      limit: amountOf(value),
    })),
  );
}

function modelOf({ driver, attributes }: Published): string | undefined {
  const values = MODEL_ATTRIBUTES.map((name) => attributes.get(qualified(name, driver)));
  return values.find((value) => typeof value === "string");
}

function toAttribute({ int, bool, string, version, ints, bools, strings, versions }: DeviceAttribute): Attribute {
  if (int !== undefined) return BigInt(int);
  if (version !== undefined) return { version };
  return bool ?? string ?? ints?.map(BigInt) ?? versions?.map((each) => ({ version: each })) ?? bools ?? strings ?? [];
}

function toCapacity({ value, requestPolicy = {} }: DeviceCapacity): Capacity {
  const { default: usual, validValues, validRange = {} } = requestPolicy;
  const read = (text: string | undefined): bigint | undefined => (text === undefined ? undefined : amountOf(text));
  return {
    value: amountOf(value),
    default: read(usual),
    validValues: validValues?.map(amountOf),
    min: read(validRange.min),
    max: read(validRange.max),
    step: read(validRange.step),
  };
}

/** Kubernetes has clients ignore an effect that they do not know. */
function toTaint({ key, value, effect }: DeviceTaint): Taint[] {
  return effect === "NoSchedule" || effect === "NoExecute" ? [{ key, value, effect }] : [];
}

/** The API server has checked the notation, so only a negative amount is not read. It is as good as none. */
export function amountOf(text: string | undefined): bigint {
  return readQuantity(text ?? "0")?.amount ?? 0n;
}
