import { constants, PerformanceObserver } from "node:perf_hooks";

/** Calls back soon after each full garbage collection, and returns the way to stop. */
export function onFullCollection(callback: () => void): () => void {
  const observer = new PerformanceObserver((list) => {
    if (list.getEntries().some((entry) => Object(entry).detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR))
      callback();
  });
  observer.observe({ type: "gc" });
  return () => observer.disconnect();
}
