import type { Clock } from "./clock.ts";

/** A token bucket. */
export class TokenBucket {
  #left: number;
  #atMs: number;

  constructor(
    private readonly clock: Clock,
    private readonly rate: { readonly perSecond: number; readonly most: number },
  ) {
    this.#left = rate.most;
    this.#atMs = clock.now();
  }

  /** Takes the amount, on credit if need be. Returns how long to wait until the debt is paid. */
  borrow(amount: number): number {
    this.#refill();
    this.#left -= amount;
    return Math.max(Math.ceil((-this.#left / this.rate.perSecond) * 1000), 0);
  }

  /** Takes one token, if there is one. */
  take(): boolean {
    return !this.isSpent && this.borrow(1) === 0;
  }

  get isSpent(): boolean {
    this.#refill();
    return this.#left < 1;
  }

  #refill(): void {
    const now = this.clock.now();
    const gained = (Math.max(now - this.#atMs, 0) / 1000) * this.rate.perSecond;
    this.#left = Math.min(this.#left + gained, this.rate.most);
    this.#atMs = now;
  }
}
