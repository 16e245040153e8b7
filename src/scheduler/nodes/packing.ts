// The idea of weighing a node by what common tasks could still use of it is from Weng et al., "Beware of
// Fragmentation" (USENIX ATC 2023).
import { WHOLE } from "../../model/devices/device.ts";
import type { Shape } from "../types.ts";
import { type FreeResources, sizeOf, type TaskSize } from "./free-resources.ts";

/** These bound the cost of weighing one node, and the memory that learning takes. */
const MOST_COMMON = 32;
const MOST_REMEMBERED = 1024;
/** A job counts as at most this many tasks, so that one huge array does not make all else be forgotten. */
const MOST_TASKS_COUNTED = 64;
/** After so many tasks, those before them count half. */
const HALF_LIFE_TASKS = 16_384;
const MOST_TASKS_BETWEEN_REVIEWS = 1024;
const MOST_LOSSES_KEPT = 32;

/** The commonest sizes. They are kept as columns, since they are read for every node that is weighed. */
interface Common {
  readonly length: number;
  readonly devices: Float64Array;
  readonly each: Float64Array;
  readonly cpu: Float64Array;
  readonly memory: Float64Array;
  /** How much of a device goes with a unit of cpu, and of memory, in such tasks. */
  readonly devicePerCpu: Float64Array;
  readonly devicePerMemory: Float64Array;
  readonly weight: Float64Array;
}

interface Seen {
  readonly size: TaskSize;
  weight: number;
}

function toColumns(sizes: readonly Seen[]): Common {
  const column = (of: (size: TaskSize) => number): Float64Array => Float64Array.from(sizes, ({ size }) => of(size));
  return {
    length: sizes.length,
    devices: column(({ devices }) => devices),
    each: column(({ each }) => each),
    cpu: column(({ cpu }) => cpu),
    memory: column(({ memory }) => memory),
    devicePerCpu: column(({ devices, each, cpu }) => (devices * each) / cpu),
    devicePerMemory: column(({ devices, each, memory }) => (devices * each) / memory),
    weight: Float64Array.from(sizes, ({ weight }) => weight),
  };
}

/** Learns which sizes of task with devices a cluster is asked for, and says how much use to them a placement would destroy. */
export class Packing {
  readonly #seen = new Map<string, Seen>();
  #common = toColumns([]);
  #tasks = 0;
  #reviewAt = 0;
  #halveAt = HALF_LIFE_TASKS;
  /** What is free of each partly used device, on the node that is being weighed. */
  readonly #shares: number[] = [];

  get isInformed(): boolean {
    return this.#common.length > 0;
  }

  notice(shape: Shape, tasks: number): void {
    const size = sizeOf(shape);
    if (size.devices === 0 || tasks <= 0) return;
    const { key } = size;
    const seen = this.#seen.get(key) ?? { size, weight: 0 };
    const counted = Math.min(tasks, MOST_TASKS_COUNTED);
    // Several small shares fit on a device, so each bit of it is worth more tasks to them.
    seen.weight += (counted * WHOLE) / size.each;
    this.#seen.set(key, seen);
    this.#tasks += counted;
    const isLeftOut = this.#common.length < Math.min(this.#seen.size, MOST_COMMON);
    if (isLeftOut || this.#tasks >= this.#reviewAt) this.#review();
  }

  /** Says how much less of the free resources common tasks could use after a task of this size, which must fit. */
  loss(node: FreeResources, size: TaskSize): number {
    const known = node.weighed?.by === this.#common ? node.weighed.losses.get(size) : undefined;
    return known ?? this.#weigh(node, size);
  }

  #weigh(node: FreeResources, size: TaskSize): number {
    const shares = this.#shares;
    let count = 0;
    let idle = 0;
    for (const { free } of node.devices) {
      if (free === WHOLE) idle++;
      else shares[count++] = free;
    }
    if (node.weighed?.by !== this.#common) {
      node.weighed = { by: this.#common, usable: this.#usable(node.cpu, node.memory, idle, count), losses: new Map() };
    }
    const { usable, losses } = node.weighed;
    if (size.each === WHOLE) idle -= size.devices;
    else if (size.devices > 0) {
      let at = 0;
      while (at < count && (shares[at] as number) < size.each) at++;
      if (at === count) {
        idle--;
        shares[count++] = WHOLE;
      }
      shares[at] = (shares[at] as number) - size.each;
    }
    // The loss is rounded, so that nodes which are equally good compare as equal.
    const loss = Math.round(usable - this.#usable(node.cpu - size.cpu, node.memory - size.memory, idle, count));
    if (losses.size < MOST_LOSSES_KEPT) losses.set(size, loss);
    return loss;
  }

  /** Sums, over the common sizes that fit, the devices that one such task could choose from and that many could fill. */
  #usable(cpu: number, memory: number, idle: number, count: number): number {
    if (idle === 0 && count === 0) return 0;
    const shares = this.#shares;
    let usable = 0;
    const common = this.#common;
    for (let at = 0; at < common.length; at++) {
      if ((common.cpu[at] as number) > cpu || (common.memory[at] as number) > memory) continue;
      const each = common.each[at] as number;
      let open = idle * WHOLE;
      if (each < WHOLE) {
        for (let share = 0; share < count; share++)
          if ((shares[share] as number) >= each) open += shares[share] as number;
      } else if (idle < (common.devices[at] as number)) continue;
      // For a size that needs none of a resource these are infinite or NaN, and so never less.
      const byCpu = cpu * (common.devicePerCpu[at] as number);
      const byMemory = memory * (common.devicePerMemory[at] as number);
      let filled = open;
      if (byCpu < filled) filled = byCpu;
      if (byMemory < filled) filled = byMemory;
      usable += (common.weight[at] as number) * (open + filled);
    }
    return usable;
  }

  #review(): void {
    const ranked = [...this.#seen].sort(([, a], [, b]) => b.weight - a.weight);
    for (const [key] of ranked.splice(MOST_REMEMBERED)) this.#seen.delete(key);
    if (this.#tasks >= this.#halveAt) {
      for (const [, seen] of ranked) seen.weight /= 2;
      this.#halveAt = this.#tasks + HALF_LIFE_TASKS;
    }
    this.#reviewAt = this.#tasks + Math.min(this.#tasks, MOST_TASKS_BETWEEN_REVIEWS);
    this.#common = toColumns(ranked.slice(0, MOST_COMMON).map(([, seen]) => seen));
  }
}
