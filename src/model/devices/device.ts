// What a node has that tasks take by name, and not only by amount. The meanings are those of Kubernetes' dynamic
// resource allocation. Amounts are in thousandths of a whole device.
import { GPU, modelResource } from "../gpus.ts";
import type { Taint } from "../matching.ts";

/** One whole device. */
export const WHOLE = 1000;

export interface Device {
  /** A published device's id is unique in its cluster, and any other's on its node. */
  readonly id: string;
  /** The resource that counts the device. One that several nodes can reach is no node's capacity, and has none. */
  readonly resource: string | undefined;
  readonly model?: string;
  /** Present if the device is one of several ways to divide a larger one. */
  readonly partition?: { readonly of: string; readonly size: number };
  /** Present if only a claim can take the device. Any other goes to tasks that ask for an amount of its resource. */
  readonly published?: Published;
}

export type PublishedDevice = Device & { readonly published: Published };

/** What a driver says of a device. Attributes and capacities are named `DOMAIN/NAME`. */
export interface Published {
  readonly driver: string;
  readonly attributes: ReadonlyMap<string, Attribute>;
  readonly capacity: ReadonlyMap<string, Capacity>;
  /** True if several claims may have the device at once, each with some of its capacity. */
  readonly isShareable: boolean;
  readonly taints: readonly Taint[];
  /** The class through which Muster can claim the device for a task that asks for a GPU. */
  readonly gpuClass?: string;
  /** What the device takes, while it is in use, of counters that it shares with others. */
  readonly counters: readonly { readonly id: string; readonly amount: bigint; readonly limit: bigint }[];
}

export type Scalar = string | bigint | boolean | { readonly version: string };
export type Attribute = Scalar | readonly Scalar[];

/** The fields other than `value` say what amounts of a shareable device may be requested. */
export interface Capacity {
  readonly value: bigint;
  readonly default?: bigint;
  readonly validValues?: readonly bigint[];
  readonly min?: bigint;
  readonly max?: bigint;
  readonly step?: bigint;
}

/** A task's hold on one device. It is plain JSON, so that it can be stored. */
export interface DeviceUse {
  readonly id: string;
  /** How much of the device's resource the task is charged. Of the tasks that share a claim, only one is. */
  readonly amount: number;
  /** The rest is only for published devices. These two name the task's claim, and the option in it. */
  readonly claim?: string;
  readonly option?: string;
  /** The `sharedAs` of the claim. All uses under that name are one and the same hold. */
  readonly sharedAs?: string;
  /** The capacity that is taken of a shareable device. Without it the use is of the whole device. */
  readonly consumed?: Readonly<Record<string, string>>;
  readonly counters?: Readonly<Record<string, string>>;
  /** True if the task only watches the device, which stays free for others. */
  readonly isAdmin?: boolean;
}

export function isPublished(device: Device): device is PublishedDevice {
  return device.published !== undefined;
}

/** Returns the resource that counts the device's model, such as `gpu/h100`. Only GPUs are counted by model. */
export function modelResourceOf({ resource, model }: Device): string | undefined {
  return model && resource === GPU ? modelResource(model) : undefined;
}

/** Names the whole device, of which this one may be a partition. */
export function wholeOf({ id, partition }: Device): string {
  return partition?.of ?? id;
}

/** Returns one device for each whole one that counts as a resource. */
export function wholeDevices(devices: readonly Device[]): (Device & { readonly resource: string })[] {
  const wholes = new Map<string, Device & { readonly resource: string }>();
  for (const device of devices) {
    const { resource, model } = device;
    const id = wholeOf(device);
    if (resource !== undefined && !wholes.has(id)) wholes.set(id, { id, resource, model });
  }
  return [...wholes.values()];
}

/**
 * Says what part of a device some of its capacities are: by its memory, or on average if it lists none. Either way the
 * parts that fit together add up to no more than the whole.
 */
export function partOf(parts: readonly { name: string; amount: bigint; limit: bigint }[]): number {
  const all = parts.filter(({ limit }) => limit > 0n);
  const memory = all.find(({ name }) => isMemory(name));
  const measured = memory ? [memory] : all;
  const sum = measured.reduce((sum, { amount, limit }) => sum + Number((amount * BigInt(WHOLE)) / limit), 0);
  return measured.length === 0 ? 0 : Math.floor(sum / measured.length);
}

export function isMemory(name: string): boolean {
  return /(^|\/)memory$/.test(name);
}
