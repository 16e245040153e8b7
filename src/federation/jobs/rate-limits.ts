// Records stay for good, so a party may not cause them as fast as it can send. What is declined is sent again later.

import type { Clock } from "../../runtime/clock.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";

/** The rate at which a host may offer new jobs and swarms. */
export const NEW_WORK_RATE = { perSecond: 20, most: 2 * MOST_OBJECTS };
/** The rate at which a member's reports may cause events. */
export const REPORT_EVENT_RATE = { perSecond: 1000, most: 10_000 };

/** A token bucket for each party. */
export class PartyRateLimits {
  readonly #byParty = new Map<string, TokenBucket>();

  constructor(
    private readonly clock: Clock,
    private readonly rate: { readonly perSecond: number; readonly most: number },
  ) {}

  of(party: string): TokenBucket {
    const bucket = this.#byParty.get(party) ?? new TokenBucket(this.clock, this.rate);
    this.#byParty.set(party, bucket);
    return bucket;
  }
}
