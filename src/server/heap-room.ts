import { getHeapStatistics } from "node:v8";
import { onCollection } from "./garbage.ts";

/** V8 ends a process whose heap stays four fifths full while it collects without pause. */
const SHARE_FOR_JOBS = 0.77;
/** V8 counts its young generation into the limit, and nothing stays there. */
const YOUNG_BYTES = 48 * 2 ** 20;
/** A waiting job whose size no other has takes about this much. */
const MOST_FOR_A_JOB = 7 * 1024;

/**
 * Tells how many live jobs the heap has room for. What a job takes depends on how much it has in common with others, so
 * that is measured, after each full collection.
 */
export class HeapRoom {
  readonly #limitBytes = (getHeapStatistics().heap_size_limit - YOUNG_BYTES) * SHARE_FOR_JOBS;
  jobs = this.#limitBytes / MOST_FOR_A_JOB;

  /** Returns the way to stop. */
  watch(liveJobs: () => number): () => void {
    this.#measure(liveJobs());
    return onCollection((isFull) => isFull && this.#measure(liveJobs()));
  }

  #measure(liveJobs: number): void {
    const usedBytes = getHeapStatistics().used_heap_size;
    this.jobs = liveJobs + (this.#limitBytes - usedBytes) / Math.min(usedBytes / liveJobs, MOST_FOR_A_JOB);
  }
}
