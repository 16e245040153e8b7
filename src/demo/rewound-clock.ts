import { setImmediate } from "node:timers/promises";
import { type Cancel, type Clock, systemClock } from "../runtime/clock.ts";

interface Timer {
  readonly atMs: number;
  readonly callback: () => void;
  /** Cancels the timer once it has been handed to the system's clock. */
  cancel?: Cancel;
}

/** Starts in the past, hurries from timer to timer up to the present, and is the system's clock from then on. */
export class RewoundClock implements Clock {
  #pastMs: number | undefined;
  #undelayed = 0;
  readonly #timers = new Set<Timer>();

  constructor(byMs: number) {
    this.#pastMs = systemClock.now() - byMs;
  }

  now(): number {
    return this.#pastMs ?? systemClock.now();
  }

  after(delayMs: number, callback: () => void): Cancel {
    if (this.#pastMs === undefined) return systemClock.after(delayMs, callback);
    if (delayMs <= 0) return this.#soon(callback);
    const timer: Timer = { atMs: this.#pastMs + delayMs, callback };
    this.#timers.add(timer);
    return () => {
      this.#timers.delete(timer);
      timer.cancel?.();
    };
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      do await setImmediate();
      while (this.#undelayed > 0);
      let next: Timer | undefined;
      for (const timer of this.#timers) if (!next || timer.atMs < next.atMs) next = timer;
      if (!next || next.atMs > systemClock.now()) break;
      this.#pastMs = next.atMs;
      this.#timers.delete(next);
      next.callback();
    }
    this.#pastMs = undefined;
    for (const timer of this.#timers) timer.cancel = systemClock.after(timer.atMs - this.now(), timer.callback);
    this.#timers.clear();
  }

  /**
   * Runs a callback that has no delay. Simulated time stands still until all such callbacks have run, so that work
   * takes no time.
   */
  #soon(callback: () => void): Cancel {
    let isCancelled = false;
    this.#undelayed++;
    systemClock.after(0, () => {
      this.#undelayed--;
      if (!isCancelled) callback();
    });
    return () => {
      isCancelled = true;
    };
  }
}
