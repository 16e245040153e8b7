import type { Amounts } from "../../model/resources.ts";
import { type DeviceNeed, type FreeDevice, needOf } from "../devices/amounts.ts";
import type { Vector } from "../structures/vector.ts";
import type { Shape } from "../types.ts";

/** What a node has free. The plain numbers are for speed, and may be rounded. */
export interface FreeResources {
  readonly free: Vector;
  readonly cpu: number;
  readonly memory: number;
  /** The devices that have something free, fullest first. */
  readonly devices: readonly FreeDevice[];
  /** What `Packing` has found out about these resources, and by which of its lists of common sizes. */
  weighed: { readonly by: unknown; readonly usable: number; readonly losses: Map<TaskSize, number> } | undefined;
}

/** The nodes that have exactly the same free resources. */
export interface Bucket<Member> extends FreeResources {
  readonly rank: number;
  /** The nodes are in order of name, so that a choice does not depend on what was tried or explained before. */
  readonly nodes: Member[];
}

/** What a task needs, in the same numbers as `FreeResources`. */
export interface TaskSize extends DeviceNeed {
  readonly key: string;
  readonly cpu: number;
  readonly memory: number;
}

const MOST_SIZES_KEPT = 10_000;
const sizes = new WeakMap<Shape | Amounts, TaskSize>();
const byKey = new Map<string, TaskSize>();

/** What a cache of a shape's needs is keyed by. Each job has a shape of its own, but like jobs share their amounts. */
export function essenceOf(shape: Shape): Shape | Amounts {
  return shape.rules ? shape : shape.resources;
}

/** Equal sizes are nearly always one object, so that it can be a cache's key. */
export function sizeOf(shape: Shape): TaskSize {
  let size = sizes.get(essenceOf(shape));
  if (!size) {
    const { resources } = shape;
    const { devices, each, model } = needOf(shape);
    const [cpu, memory] = [Number(resources.get("cpu") ?? 0n), Number(resources.get("memory") ?? 0n)];
    const key = `${devices} ${each} ${cpu} ${memory} ${model}`;
    size = byKey.get(key) ?? { key, devices, each, model, cpu, memory };
    if (byKey.size >= MOST_SIZES_KEPT) byKey.clear();
    byKey.set(key, size);
    sizes.set(essenceOf(shape), size);
  }
  return size;
}
