import type { RunningJob } from "../running.ts";
import { Vector } from "../structures/vector.ts";

/** What fair share is measured against. The scheduler keeps one, and every meter reads it. */
export interface Scale {
  nowMs: number;
  readonly halfLifeMs: number;
  readonly capacity: Vector;
}

/** A limit that an ask would pass. `jobs` stands for the number of running jobs. */
export interface Excess {
  readonly meter: Meter;
  readonly resource: string;
  readonly needed: bigint;
  readonly used: bigint;
  readonly max: bigint;
}

const NO_LIMIT = new Vector();

/** What a queue, or one user in it, holds now and has held, and the most that it may. */
export class Meter {
  readonly used = new Vector();
  readonly jobs = new Set<RunningJob>();
  maxJobs: number | undefined;
  /** Rises whenever an answer about its limits may have changed. */
  version = 0;
  /** Some line under it leaves the quota to another, which any grant here may change. */
  hasYielders = false;
  /** Some line under it has been passed over for its sake, since they were all last reconsidered. */
  hasBlocked = false;
  /** The largest part that it holds of any one resource. Shares only give an order, so they need not be exact. */
  share = 0;
  /** Its share, averaged over the past with a half-life. */
  history = 0;
  #max = NO_LIMIT;
  #left = NO_LIMIT;
  #settledMs: number;

  constructor(
    private readonly scale: Scale,
    readonly queue: string,
    readonly user?: string,
  ) {
    this.#settledMs = scale.nowMs;
  }

  get max(): Vector {
    return this.#max;
  }

  set max(max: Vector) {
    this.#max = max;
    this.#left = max.isBlank ? NO_LIMIT : max.minus(this.used);
  }

  /** Of its max. Less than none, if that was lowered. */
  get left(): Vector {
    return this.#left;
  }

  get isOutOfJobs(): boolean {
    return this.maxJobs !== undefined && this.jobs.size >= this.maxJobs;
  }

  get isLimited(): boolean {
    return !this.max.isBlank || this.maxJobs !== undefined;
  }

  charge(needs: Vector, times: number): void {
    this.used.add(needs, times);
    this.#left.adjust(needs, -times);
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
    this.share = this.used.mostOf(capacity);
  }

  /** Whether it can be charged `total` more, less what is `held` for that already. */
  allows(total: Vector, held: Vector | undefined): boolean {
    return this.#leftFor(held).allows(total);
  }

  /** Of a step that it does not let pass: by its max, or else by its number of jobs. */
  excess(total: Vector, held: Vector | undefined): Excess {
    const resource = this.#leftFor(held).firstPassedBy(total);
    if (resource === undefined) {
      return {
        meter: this,
        resource: "jobs",
        needed: 1n,
        used: BigInt(this.jobs.size),
        max: BigInt(this.maxJobs ?? 0),
      };
    }
    const of = (vector: Vector | undefined): bigint => vector?.amounts.get(resource) ?? 0n;
    return { meter: this, resource, needed: of(total), used: of(this.used) - of(held), max: of(this.max) };
  }

  #leftFor(held: Vector | undefined): Vector {
    return held ? this.#left.plus(held) : this.#left;
  }
}
