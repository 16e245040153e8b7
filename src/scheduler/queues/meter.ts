import { GROUP } from "../../model/people.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Ceiling } from "../types.ts";

/** What fair share is measured against. The scheduler keeps one, and every meter reads it. */
export interface Scale {
  nowMs: number;
  readonly halfLifeMs: number;
  readonly capacity: Vector;
}

/** A limit that a request would exceed. The resource `jobs` stands for the number of running jobs. */
export interface Excess {
  readonly meter: Meter;
  readonly resource: string;
  readonly needed: bigint;
  readonly used: bigint;
  readonly max: bigint;
  /** How much of the max other queues keep idle. */
  readonly kept: bigint;
}

/** Waiting jobs that fit under a limit, but leave its quota to a job ahead. */
export interface QuotaYielder {
  stopYielding(): void;
}

/** One spell in which a limit blocks waiting jobs. It ends when they are requeued. */
export class Blockage {
  isOver = false;

  refuses(): boolean {
    return !this.isOver;
  }
}

const NO_LIMIT = new Vector();

/** What a queue, or one user or group in it, uses now and has used, and the most that it may use. */
export class Meter {
  readonly used = new Vector();
  runningJobs = 0;
  maxJobs: number | undefined;
  /** Whether the max is, at least in part, only the size of the clusters. */
  isCapacity = false;
  /** Whether a queue under this one keeps something. */
  hasKeepers = false;
  /** Present if this limit has blocked some waiting job since the jobs under it were last requeued. */
  blockage: Blockage | undefined;
  /** The waiting jobs that have left this limit's quota to a job ahead since then, if any have. */
  yielders: Set<QuotaYielder> | undefined;
  /** The largest part that is used of any one resource. Shares only give an order, so they need not be exact. */
  share = 0;
  /** The share, averaged over the past with a half-life. */
  history = 0;
  #max = NO_LIMIT;
  #left = NO_LIMIT;
  #settledMs: number;

  constructor(
    private readonly scale: Scale,
    readonly queue: string,
    readonly user?: string,
    readonly group?: string,
  ) {
    this.#settledMs = scale.nowMs;
  }

  /** The user or the group that the meter is for, as a manifest writes it. */
  get holder(): string | undefined {
    return this.group === undefined ? this.user : GROUP + this.group;
  }

  setCeiling(ceiling: Ceiling | undefined): void {
    this.max = ceiling ? vectorOf(ceiling.max) : NO_LIMIT;
    this.maxJobs = ceiling?.maxRunningJobs;
  }

  /** Takes on what a meter below this one has been charged so far. */
  absorb(below: Meter): void {
    this.charge(below.used, 1);
    this.runningJobs += below.runningJobs;
  }

  get max(): Vector {
    return this.#max;
  }

  set max(max: Vector) {
    this.#max = max;
    this.#left = max.isBlank ? NO_LIMIT : max.minus(this.used);
  }

  /** What is left of the max. It is negative if the max was lowered below the usage. */
  get left(): Vector {
    return this.#left;
  }

  get isOutOfJobs(): boolean {
    return this.maxJobs !== undefined && this.runningJobs >= this.maxJobs;
  }

  get isLimited(): boolean {
    return !this.max.isBlank || this.maxJobs !== undefined;
  }

  charge(needs: Vector, times: number): void {
    this.used.add(needs, times);
    this.#left.adjust(needs, -times);

    this.settle();
  }

  /** Brings the history and the share up to date. */
  settle(): void {
    const { nowMs, halfLifeMs, capacity } = this.scale;
    if (nowMs > this.#settledMs) {
      this.history += (this.share - this.history) * -Math.expm1((Math.LN2 * (this.#settledMs - nowMs)) / halfLifeMs);
    }
    this.#settledMs = nowMs;
    this.share = this.used.mostOf(capacity);
  }

  /** Whether `total` can be charged, given that `reservedQuota` has been charged for it already, and `kept` is not to be had. */
  allows(total: Vector, reservedQuota: Vector | undefined, kept: Vector | undefined): boolean {
    return this.#leftFor(reservedQuota, kept).allows(total);
  }

  /** Says which limit stops a step that the meter does not allow: its max, or else its number of jobs. */
  excess(total: Vector, reservedQuota: Vector | undefined, kept: Vector | undefined): Excess {
    const resource = this.#leftFor(reservedQuota, kept).firstPassedBy(total);
    if (resource === undefined) {
      return {
        meter: this,
        resource: "jobs",
        needed: 1n,
        used: BigInt(this.runningJobs),
        max: BigInt(this.maxJobs ?? 0),
        kept: 0n,
      };
    }
    const of = (vector: Vector | undefined): bigint => vector?.amounts.get(resource) ?? 0n;
    return {
      meter: this,
      resource,
      needed: of(total),
      used: of(this.used) - of(reservedQuota),
      max: of(this.max),
      kept: of(kept),
    };
  }

  #leftFor(reservedQuota: Vector | undefined, kept: Vector | undefined): Vector {
    const left = reservedQuota ? this.#left.plus(reservedQuota) : this.#left;
    return kept ? left.minus(kept) : left;
  }
}
