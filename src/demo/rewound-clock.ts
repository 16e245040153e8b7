import { setImmediate } from "node:timers/promises";
import { type Cancel, type Clock, sleep, systemClock } from "../runtime/clock.ts";

/** Work that fails may be waiting for a timer, so no hold lasts longer than this. */
const LONGEST_HOLD_MS = 10_000;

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
  readonly #holds: Promise<void>[] = [];

  constructor(byMs: number) {
    this.#pastMs = systemClock.now() - byMs;
  }

  get isInThePast(): boolean {
    return this.#pastMs !== undefined;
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

  /** Keeps simulated time from passing during work that waits for a disk, until the returned function is called. */
  hold(): () => void {
    const done = new AbortController();
    if (this.isInThePast) this.#holds.push(sleep(systemClock, LONGEST_HOLD_MS, done.signal));
    return () => done.abort();
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      do await (this.#holds.pop() ?? setImmediate());
      while (this.#undelayed + this.#holds.length > 0);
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
