// Node takes V8's flags only from its command line, which is not Muster's to write. These may be set at any time.

import { readdirSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { onCollection } from "./garbage.ts";

/** V8 lets a heap grow to four times what is in use. That suits a small one, which is then seldom collected. */
const LARGE = { bytes: 128 * 2 ** 20, growthPercent: 40 };
/** To mark this much takes most of the main thread for half a second, so here memory is spent to make that seldom. */
const HUGE = { bytes: 300 * 2 ** 20, growthPercent: 150 };

/** Call this once the server's modules are loaded, since V8 refuses bytecode that was saved under other flags. */
export function tuneV8(): void {
  // Node 20 optimises a function so early that a third of the cpu time of a start goes into compiling. Later versions
  // have a cheaper tier for that, and lack the flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=400000");
  // Where most objects survived once, as while jobs were loaded, V8 would go on making them in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const helpers = helperThreads();
  const stop = onCollection(() => {
    if (getHeapStatistics().used_heap_size < LARGE.bytes) return;
    stop();
    yieldToMainThread(helpers);
    allowGrowth(LARGE);
    onCollection((isFull) => isFull && allowGrowth(getHeapStatistics().used_heap_size < HUGE.bytes ? LARGE : HUGE));
  });
}

function allowGrowth({ growthPercent }: typeof LARGE): void {
  setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
}

/** Only Linux gives each thread a priority of its own. */
function helperThreads(): number[] {
  const threads = process.platform === "linux" ? readdirSync("/proc/self/task").map(Number) : [];
  return threads.filter((id) => id !== process.pid);
}

/** V8 marks on four threads however few cores there are, and they would keep the main thread from running. */
function yieldToMainThread(threads: readonly number[]): void {
  try {
    for (const id of threads) setPriority(id, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // The whole process has a lower priority already, or a sandbox forbids the change.
  }
}
