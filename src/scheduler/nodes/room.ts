import type { Amounts } from "../../model/resources.ts";
import { type Device, type GpuNeed, gpuNeed } from "./gpus.ts";

/** What a node has free. Nodes that are alike in it share one. The plain numbers are for speed, and may be rounded. */
export interface Room {
  readonly free: Amounts;
  readonly cpu: number;
  readonly memory: number;
  /** Those with some room, fullest first. */
  readonly devices: readonly Device[];
  /** How much of it the packing found usable, and by which of its lists of common sizes. */
  readonly weighed: { by: unknown; usable: number };
}

/** What a task needs of a room, in the same numbers. */
export interface Size extends GpuNeed {
  readonly cpu: number;
  readonly memory: number;
}

const sizes = new WeakMap<Amounts, Size>();

export function sizeOf(resources: Amounts): Size {
  let size = sizes.get(resources);
  if (!size) {
    const { devices, each, model } = gpuNeed(resources);
    size = {
      devices,
      each,
      model,
      cpu: Number(resources.get("cpu") ?? 0n),
      memory: Number(resources.get("memory") ?? 0n),
    };
    sizes.set(resources, size);
  }
  return size;
}
