// Node takes V8's flags only from its command line, which is not Muster's to write. These may be set at any time.

import { readdirSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { onFullCollection } from "./garbage.ts";

/**
 * By how many percent a heap of some size may grow before it is collected again. V8 allows up to 300, which suits a
 * small one. To mark a very large one takes most of the thread for half a second, so that must be seldom too.
 */
const GROWTH = [
  { fromBytes: 300 * 2 ** 20, percent: 150 },
  { fromBytes: 128 * 2 ** 20, percent: 40 },
];

/** Call this once the server's modules are loaded, since V8 refuses bytecode that was saved under other flags. */
export function tuneV8(): void {
  // Node 20 optimises a function so early that a third of the cpu time of a start goes into compiling. Later versions
  // have a cheaper tier for that, and lack the flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=400000");
  // Where most objects survived once, as while jobs were loaded, V8 would go on making them in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
  let helpers = helperThreads();
  onFullCollection(() => {
    const growth = GROWTH.find(({ fromBytes }) => getHeapStatistics().used_heap_size >= fromBytes);
    setFlagsFromString(`--heap-growing-percent=${growth?.percent ?? 0}`);
    if (!growth) return;
    // V8 marks on four threads however few cores there are, and they would keep the main thread from running.
    for (const id of helpers) setPriority(id, constants.priority.PRIORITY_BELOW_NORMAL);
    helpers = [];
  });
}

/** Only Linux gives each thread a priority of its own. */
function helperThreads(): number[] {
  const threads = process.platform === "linux" ? readdirSync("/proc/self/task").map(Number) : [];
  return threads.filter((id) => id !== process.pid);
}
