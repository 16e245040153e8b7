// Node takes V8's flags only from its command line, which is not Muster's to write. These two may be set at any time.

import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const LARGE_HEAP_BYTES = 128 << 20;

/** Call this once the server's modules are loaded, since V8 refuses bytecode that was saved under other flags. */
export function tuneV8(): void {
  // Node 20 optimises a function so early that a third of the cpu time of a start goes into compiling. Later versions
  // have a cheaper tier for that, and lack the flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=400000");
  // V8 lets a heap grow to four times what is in use. That suits a small one, which is then seldom collected.
  const collections = new PerformanceObserver(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString("--heap-growing-percent=40");
    collections.disconnect();
  });
  collections.observe({ type: "gc" });
}
