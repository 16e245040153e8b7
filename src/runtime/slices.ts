import { type Clock, sleep } from "./clock.ts";
import type { Steps } from "./steps.ts";

const USUAL_SLICE_MS = 10;

/** Tells long work when to let pending I/O be handled. */
export class Slice {
  #startMs: number;

  constructor(private readonly clock: Clock) {
    this.#startMs = clock.now();
  }

  get isOver(): boolean {
    return this.clock.now() - this.#startMs >= (this.clock.sliceMs ?? USUAL_SLICE_MS);
  }

  /** Resolves as the next slice begins. */
  async next(): Promise<void> {
    await sleep(this.clock, 0);
    this.#startMs = this.clock.now();
  }
}

/** Does long work a slice at a time. The first slice is done before this returns. */
export async function inSlices<Result>(clock: Clock, steps: Steps<Result>): Promise<Result> {
  const slice = new Slice(clock);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (slice.isOver) await slice.next();
  }
}
