import type { FastifyReply } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { systemClock } from "../../runtime/clock.ts";
import { keepNewest } from "../../runtime/newest.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";

const MOST_KEYS = 10_000;

/** A token bucket for each key. A rate of 0 means no limit. */
export class RateLimit {
  readonly #buckets = new Map<string, TokenBucket>();

  constructor(
    private readonly rate: { readonly perSecond: number; readonly most: number },
    private readonly excess: string,
  ) {}

  /** Counts one use by the key, or throws if the key is at its limit. */
  take(key: string, reply: FastifyReply): void {
    if (this.rate.perSecond > 0 && !this.#bucketOf(key).take()) this.#refuse(reply);
  }

  /** Throws if the key is at its limit, and counts nothing. */
  check(key: string, reply: FastifyReply): void {
    if (this.#buckets.get(key)?.isSpent) this.#refuse(reply);
  }

  #bucketOf(key: string): TokenBucket {
    const bucket = this.#buckets.get(key) ?? new TokenBucket(systemClock, this.rate);
    // The key is moved to the end, so that the least recently used is forgotten first.
    this.#buckets.delete(key);
    this.#buckets.set(key, bucket);
    keepNewest(this.#buckets, MOST_KEYS);
    return bucket;
  }

  #refuse(reply: FastifyReply): never {
    const seconds = Math.ceil(1 / this.rate.perSecond);
    reply.header("retry-after", seconds);
    throw new MusterError("RateLimited", `too many ${this.excess}; try again in ${seconds}s`);
  }
}
