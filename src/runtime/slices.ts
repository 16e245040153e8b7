import { type Clock, sleep } from "./clock.ts";

const SLICE_MS = 20;

/** Work that may be paused wherever it yields. */
export type Steps = Iterable<unknown>;

/**
 * Does long work a slice at a time, and lets pending I/O be handled in between. The first slice is done before this
 * returns. Once the signal aborts, no further step is taken.
 */
export async function inSlices(clock: Clock, steps: Steps, signal?: AbortSignal): Promise<void> {
  let untilMs = clock.now() + SLICE_MS;
  for (const _ of steps) {
    if (clock.now() >= untilMs) {
      await sleep(clock, 0);
      untilMs = clock.now() + SLICE_MS;
    }
    if (signal?.aborted) return;
  }
}
