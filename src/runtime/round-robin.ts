import { type Clock, sleep } from "./clock.ts";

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
  /** A slice begins with the first step since the event loop last went round. */
  #slice: { readonly endMs: number; readonly over: Promise<void> } | undefined;

  constructor(private readonly clock: Clock) {}

  /** Resolves when it is the user's turn. The step lasts until its caller awaits a timer, I/O or another turn. */
  turn(user: string): Promise<void> {
    return new Promise((resolve) => {
      const line = this.#lines.get(user) ?? [];
      line.push(resolve);
      this.#lines.set(user, line);
      if (!this.#isServing) void this.#serve();
    });
  }

  /** Lets a step go on while the slice has time left, and otherwise waits for the user's next turn. */
  async pause(user: string): Promise<void> {
    if (!this.#hasTime()) await this.turn(user);
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    for (const [user, line] of this.#lines) {
      while (!this.#hasTime()) await this.#slice?.over;
      line.shift()?.();
      // Node calls this back when no promise has work left, which is when the step is over.
      await new Promise((resolve) => process.nextTick(resolve));
      this.#lines.delete(user);
      if (line.length > 0) this.#lines.set(user, line);
    }
    this.#isServing = false;
  }

  #hasTime(): boolean {
    const nowMs = this.clock.now();
    this.#slice ??= {
      endMs: nowMs + SLICE_MS,
      over: sleep(this.clock, 0).then(() => {
        this.#slice = undefined;
      }),
    };
    return nowMs < this.#slice.endMs;
  }
}
