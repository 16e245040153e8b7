import type { ProcessFamilies } from "./families.ts";
import type { ProcessFamily } from "./family.ts";

const CHECK_EVERY_MS = 250;
/** On a machine with many processes, checks are spaced to take at most this share of a core. */
const BUSY_SHARE = 0.05;

interface Limit {
  readonly bytes: number;
  readonly onExcess: (message: string) => void;
}

/** Measures tasks against their memory limits. It polls, because a cgroup needs rights that few users have. */
export class MemoryGuard {
  readonly #families: ProcessFamilies;
  readonly #limits = new Map<ProcessFamily, Limit>();
  #timer: NodeJS.Timeout | undefined;

  constructor(families: ProcessFamilies) {
    this.#families = families;
  }

  limit(family: ProcessFamily, bytes: number, onExcess: (message: string) => void): void {
    this.#limits.set(family, { bytes, onExcess });
    this.#timer ??= setTimeout(() => this.#check(), CHECK_EVERY_MS);
  }

  release(family: ProcessFamily): void {
    this.#limits.delete(family);
  }

  #check(): void {
    this.#timer = undefined;
    if (this.#limits.size === 0) return;
    const startedAtMs = performance.now();
    const { table } = this.#families;
    this.#families.scan([...this.#limits.keys()]);
    for (const [family, { bytes, onExcess }] of this.#limits) {
      if (total(family, table.residentBytes) <= bytes) continue;
      // Forked workers share most of their pages, so the quick sum alone would end tasks that are within their limit.
      const used = total(family, table.proportionalBytes);
      if (used <= bytes) continue;
      this.release(family);
      onExcess(`it used ${show(used)} of memory, and its limit is ${show(bytes)}`);
    }
    const pauseMs = Math.max(CHECK_EVERY_MS, (performance.now() - startedAtMs) / BUSY_SHARE);
    this.#timer = setTimeout(() => this.#check(), pauseMs);
  }
}

function total(family: ProcessFamily, bytesOf: (pid: number) => number): number {
  return family.members.reduce((sum, { pid }) => sum + bytesOf(pid), 0);
}

function show(bytes: number): string {
  return `${Number((bytes / 2 ** 20).toFixed(2))}Mi`;
}
