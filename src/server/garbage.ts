import { constants, PerformanceObserver } from "node:perf_hooks";

/** Calls back soon after garbage has been collected, and returns the way to stop. */
export function onCollection(callback: (isFull: boolean) => void): () => void {
  const observer = new PerformanceObserver((list) =>
    callback(list.getEntries().some((entry) => Object(entry).detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR)),
  );
  observer.observe({ type: "gc" });
  return () => observer.disconnect();
}
