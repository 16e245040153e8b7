// Node takes V8's flags only from its command line, which is not Muster's to write. These may be set at any time.

import { readdirSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { onCollection } from "./garbage.ts";

/** V8 lets a heap grow to four times what is in use. That suits a small one, which is then seldom collected. */
const LARGE = { bytes: 128 * 2 ** 20, growthPercent: 25 };
const IS_NODE_20 = process.versions.node.startsWith("20.");

/** Call this once the server's modules are loaded, since V8 refuses bytecode that was saved under other flags. */
export function tuneV8(): void {
  // Node 20 optimises a function so early that a third of the cpu time of a start goes into compiling. Later versions
  // have a cheaper tier for that, and lack the flag.
  if (IS_NODE_20) setFlagsFromString("--interrupt-budget=400000");
  // Where most objects survived once, as while jobs were loaded, V8 would go on making them in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const helpers = helperThreads();
  const stop = onCollection(() => {
    if (getHeapStatistics().used_heap_size < LARGE.bytes) return;
    stop();
    yieldToMainThread(helpers);
    setFlagsFromString(`--heap-growing-percent=${LARGE.growthPercent}`);
    // V8's marking tasks aim to finish in half a second, and take the main thread for that. Without them, marking keeps
    // pace with allocation, and the helpers do most of it. Later versions read this flag only at their start.
    if (IS_NODE_20) setFlagsFromString("--no-incremental-marking-task");
  });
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
