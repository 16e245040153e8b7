import type { FastifyReply } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { systemClock } from "../../runtime/clock.ts";
import { keepNewest } from "../../runtime/newest.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";

const MOST_KEYS = 10_000;

/** An allowance for each key. A rate of 0 is no limit. */
export class RateLimit {
  readonly #allowances = new Map<string, TokenBucket>();

  constructor(
    private readonly rate: { readonly perSecond: number; readonly most: number },
    private readonly excess: string,
  ) {}

  /** Throws if the key has nothing left. */
  take(key: string, reply: FastifyReply): void {
    if (this.rate.perSecond > 0 && !this.#allowanceOf(key).take()) this.#refuse(reply);
  }

  /** Throws likewise, and takes nothing. */
  check(key: string, reply: FastifyReply): void {
    if (this.#allowances.get(key)?.isSpent) this.#refuse(reply);
  }

  #allowanceOf(key: string): TokenBucket {
    const allowance = this.#allowances.get(key) ?? new TokenBucket(systemClock, this.rate);
    // Put last, so that the one to be forgotten is the one that has been quiet longest.
    this.#allowances.delete(key);
    this.#allowances.set(key, allowance);
    keepNewest(this.#allowances, MOST_KEYS);
    return allowance;
  }

  #refuse(reply: FastifyReply): never {
    const seconds = Math.ceil(1 / this.rate.perSecond);
    reply.header("retry-after", seconds);
    throw new MusterError("RateLimited", `too many ${this.excess}; try again in ${seconds}s`);
  }
}
