import { randomBytes } from "node:crypto";
import type { Clock } from "../../runtime/clock.ts";

/** Further secrets displace the oldest of the same credential, and never anyone else's. */
const MOST_PER_CREDENTIAL = 20;

/** Secrets that each stand for a value, once and for a short time. They are kept only in memory. */
export class OneTimeSecrets<Value extends { readonly credential: string }> {
  readonly #issued = new Map<string, { readonly value: Value; readonly expiresAtMs: number }>();

  constructor(
    private readonly clock: Pick<Clock, "now">,
    private readonly lifeMs: number,
  ) {}

  issue(value: Value): { secret: string; expiresAt: string } {
    const [secret, expiresAtMs] = [randomBytes(24).toString("base64url"), this.clock.now() + this.lifeMs];
    this.#issued.set(secret, { value, expiresAtMs });
    const own = [...this.#issued].filter(([, issued]) => issued.value.credential === value.credential);
    for (const [surplus] of own.slice(0, -MOST_PER_CREDENTIAL)) this.#issued.delete(surplus);
    for (const [oldest, issued] of this.#issued) {
      if (issued.expiresAtMs > this.clock.now()) break;
      this.#issued.delete(oldest);
    }
    return { secret, expiresAt: new Date(expiresAtMs).toISOString() };
  }

  /** Returns undefined for a secret that has been used, has expired, or never was. */
  redeem(secret: string): Value | undefined {
    const issued = this.#issued.get(secret);
    this.#issued.delete(secret);
    return issued && issued.expiresAtMs > this.clock.now() ? issued.value : undefined;
  }
}
