// Records stay for good, so a party may not cause them as fast as it can send. What is declined is sent again later.

import type { Clock } from "../../runtime/clock.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";

/** A host's jobs and swarms. */
export const NEW_WORK = { perSecond: 20, most: 2 * MOST_OBJECTS };
/** The events that a member's reports cause. */
export const NEWS = { perSecond: 1000, most: 10_000 };

/** One for each party. */
export class Allowances {
  readonly #byParty = new Map<string, TokenBucket>();

  constructor(
    private readonly clock: Clock,
    private readonly rate: { readonly perSecond: number; readonly most: number },
  ) {}

  of(party: string): TokenBucket {
    const allowance = this.#byParty.get(party) ?? new TokenBucket(this.clock, this.rate);
    this.#byParty.set(party, allowance);
    return allowance;
  }
}
