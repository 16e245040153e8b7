import type { Clock } from "../../src/runtime/clock.ts";

/** Time that moves only when a test says so. */
export class VirtualClock implements Clock {
  #nowMs = Date.UTC(2030, 0, 1);
  readonly #timers = new Set<{ atMs: number; callback: () => void }>();
  #immediates = 0;

  now() {
    return this.#nowMs;
  }

  after(delayMs: number, callback: () => void) {
    if (delayMs > 0) {
      const timer = { atMs: this.#nowMs + delayMs, callback };
      this.#timers.add(timer);
      return () => void this.#timers.delete(timer);
    }
    let isCancelled = false;
    this.#immediates++;
    setImmediate(() => {
      this.#immediates--;
      if (!isCancelled) callback();
    });
    return () => {
      isCancelled = true;
    };
  }

  /** Lets time pass as it does during work, with no timer firing. */
  spend(ms: number) {
    this.#nowMs += ms;
  }

  /** Runs everything that is due, and all that follows from it, up to that much later. */
  async advance(ms = 0) {
    const endMs = this.#nowMs + ms;
    for (;;) {
      do await new Promise(setImmediate);
      while (this.#immediates > 0);
      const [next] = [...this.#timers].filter(({ atMs }) => atMs <= endMs).sort((a, b) => a.atMs - b.atMs);
      this.#nowMs = Math.max(next?.atMs ?? endMs, this.#nowMs);
      if (!next) return;
      this.#timers.delete(next);
      next.callback();
    }
  }
}
