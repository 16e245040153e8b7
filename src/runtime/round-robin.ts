import { setImmediate } from "node:timers/promises";

/** Once steps have taken this long, the event loop goes round before the next one. */
const SLICE_MS = 10;

/**
 * Shares the thread among users, a step of work at a time. So a user with a thousand steps to do delays another by one
 * of them, and timers and I/O by one slice.
 */
export class RoundRobin {
  /** Those who wait, by user, in the order of the users' turns. */
  readonly #lines = new Map<string, (() => void)[]>();
  #isServing = false;
  #sliceEndMs = 0;

  /** Resolves when it is the user's turn. The step lasts until its caller awaits a timer, I/O or another turn. */
  turn(user: string): Promise<void> {
    return new Promise((resolve) => {
      const line = this.#lines.get(user) ?? [];
      line.push(resolve);
      this.#lines.set(user, line);
      if (!this.#isServing) void this.#serve();
    });
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    for (const [user, line] of this.#lines) {
      if (performance.now() >= this.#sliceEndMs) {
        await setImmediate();
        this.#sliceEndMs = performance.now() + SLICE_MS;
      }
      line.shift()?.();
      // Node calls this back when no promise has work left, which is when the step is over.
      await new Promise((resolve) => process.nextTick(resolve));
      this.#lines.delete(user);
      if (line.length > 0) this.#lines.set(user, line);
    }
    this.#isServing = false;
  }
}
