import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import type { RunningJob } from "../running.ts";

/** What fair share is measured against. The scheduler keeps one, and every meter reads it. */
export interface Scale {
  nowMs: number;
  readonly halfLifeMs: number;
  readonly capacity: Map<string, bigint>;
}

/** A limit that an ask would pass. `jobs` stands for the number of running jobs. */
export interface Excess {
  readonly meter: Meter;
  readonly resource: string;
  readonly needed: bigint;
  readonly used: bigint;
  readonly max: bigint;
}

/** What a queue, or one user in it, holds now and has held, and the most that it may. */
export class Meter {
  readonly used = new Map<string, bigint>();
  readonly jobs = new Set<RunningJob>();
  max: Amounts = NOTHING;
  maxJobs: number | undefined;
  /** Rises whenever an answer about its limits may have changed. */
  version = 0;
  /** Some line under it leaves the quota to another, which any grant here may change. */
  hasYielders = false;
  /** The largest part that it holds of any one resource. Shares only give an order, so they need not be exact. */
  share = 0;
  /** Its share, averaged over the past with a half-life. */
  history = 0;
  #settledMs: number;

  constructor(
    private readonly scale: Scale,
    readonly queue: string,
    readonly user?: string,
  ) {
    this.#settledMs = scale.nowMs;
  }

  get isLimited(): boolean {
    return this.max.size > 0 || this.maxJobs !== undefined;
  }

  charge(resources: Amounts, times: number): void {
    addTo(this.used, resources, times);
    this.version++;
    this.settle();
  }

  /** Brings its history up to now, and its share up to date. */
  settle(): void {
    const { nowMs, halfLifeMs, capacity } = this.scale;
    if (nowMs > this.#settledMs) {
      this.history += (this.share - this.history) * -Math.expm1((Math.LN2 * (this.#settledMs - nowMs)) / halfLifeMs);
    }
    this.#settledMs = nowMs;
    this.share = 0;
    this.used.forEach((amount, resource) => {
      const total = capacity.get(resource);
      if (total) this.share = Math.max(this.share, Number(amount) / Number(total));
    });
  }

  /** The limit that `total` would pass on top of `used`, less what is `held` for it already. */
  excess(total: Amounts, held: Amounts = NOTHING, used: Amounts = this.used): Excess | undefined {
    for (const [resource, max] of this.max) {
      const needed = total.get(resource) ?? 0n;
      const others = (used.get(resource) ?? 0n) - (held.get(resource) ?? 0n);
      if (needed > 0n && others + needed > max) return { meter: this, resource, needed, used: others, max };
    }
    return undefined;
  }

  /** The limit that one more running job would pass. */
  excessOfJobs(): Excess | undefined {
    const { maxJobs, jobs } = this;
    if (maxJobs === undefined || jobs.size < maxJobs) return undefined;
    return { meter: this, resource: "jobs", needed: 1n, used: BigInt(jobs.size), max: BigInt(maxJobs) };
  }
}
