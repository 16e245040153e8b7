import type { Amounts } from "../../model/resources.ts";
import type { Vector } from "../structures/vector.ts";
import { type Device, type GpuNeed, gpuNeed } from "./gpus.ts";

/** What a node has free. Nodes that are alike in it share one. The plain numbers are for speed, and may be rounded. */
export interface Room {
  readonly free: Vector;
  readonly cpu: number;
  readonly memory: number;
  /** Those with some room, fullest first. */
  readonly devices: readonly Device[];
  /** What the packing has found out about it, and by which of its lists of common sizes. */
  weighed: { readonly by: unknown; readonly usable: number; readonly losses: Map<Size, number> } | undefined;
}

/** What a task needs of a room, in the same numbers. */
export interface Size extends GpuNeed {
  readonly key: string;
  readonly cpu: number;
  readonly memory: number;
}

const MOST_SIZES_KEPT = 10_000;
const sizes = new WeakMap<Amounts, Size>();
const byKey = new Map<string, Size>();

/** Equal sizes are nearly always one object, so that it can be a cache's key. */
export function sizeOf(resources: Amounts): Size {
  let size = sizes.get(resources);
  if (!size) {
    const { devices, each, model } = gpuNeed(resources);
    const [cpu, memory] = [Number(resources.get("cpu") ?? 0n), Number(resources.get("memory") ?? 0n)];
    const key = `${devices} ${each} ${cpu} ${memory} ${model}`;
    size = byKey.get(key) ?? { key, devices, each, model, cpu, memory };
    if (byKey.size >= MOST_SIZES_KEPT) byKey.clear();
    byKey.set(key, size);
    sizes.set(resources, size);
  }
  return size;
}
