import { type Clock, sleep } from "../runtime/clock.ts";
import { Slice } from "../runtime/slices.ts";
import type { Steps } from "../runtime/steps.ts";

/**
 * Makes changes that are too long for one stretch of the event loop, one at a time. Between two slices of one, requests
 * are answered and what clusters report is applied, but nothing that waits here sees it half made.
 */
export class LongChanges {
  #underWay: Promise<void> | undefined;

  constructor(private readonly clock: Clock) {}

  /** A change that fits in one slice is made before this returns, unless another is under way. */
  async make<Result>(steps: Steps<Result>): Promise<Result> {
    // Short changes that have waited too go first, and finish all that they do without I/O.
    while (this.#underWay) await this.#underWay.then(() => sleep(this.clock, 0));
    const slice = new Slice(this.clock);
    let finish: (() => void) | undefined;
    try {
      for (;;) {
        const step = steps.next();
        if (step.done) return step.value;
        if (!slice.isOver) continue;
        this.#underWay ??= new Promise((resolve) => {
          finish = resolve;
        });
        await slice.next();
      }
    } finally {
      this.#underWay = undefined;
      finish?.();
    }
  }

  /** Makes a short change, as soon as no long one is under way. */
  async between<Result>(change: () => Result | Promise<Result>): Promise<Result> {
    while (this.#underWay) await this.#underWay;
    return change();
  }
}
