import { randomBytes } from "node:crypto";
import { MusterError } from "../../model/errors.ts";
import type { Ticket } from "../../model/schemas/session.ts";
import type { Clock } from "../../runtime/clock.ts";

const LIFE_MS = 120_000;
/** Further tickets displace the oldest of the same credential, and never anyone else's. */
const MOST_PER_CREDENTIAL = 20;
const LOOPBACK = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

interface Issued {
  readonly credential: string;
  readonly origin: string;
  readonly expiresAtMs: number;
}

/**
 * One-time tickets for signing in to the console. They travel in a URL's fragment, which no server, proxy or log is
 * sent.
 */
export class Tickets {
  readonly #issued = new Map<string, Issued>();

  constructor(private readonly clock: Pick<Clock, "now">) {}

  issue(credential: string, serverUrl: string): Ticket {
    const { origin, pathname } = new URL(serverUrl);
    const [secret, expiresAtMs] = [randomBytes(24).toString("base64url"), this.clock.now() + LIFE_MS];
    this.#issued.set(secret, { credential, origin, expiresAtMs });
    const own = [...this.#issued].filter(([, issued]) => issued.credential === credential);
    for (const [surplus] of own.slice(0, -MOST_PER_CREDENTIAL)) this.#issued.delete(surplus);
    for (const [oldest, issued] of this.#issued) {
      if (issued.expiresAtMs > this.clock.now()) break;
      this.#issued.delete(oldest);
    }
    const url = `${origin}${pathname.replace(/\/+$/, "")}/console/#ticket=${secret}`;
    return { url, expiresAt: new Date(expiresAtMs).toISOString() };
  }

  /**
   * Returns the credential that a ticket was issued for. A ticket for loopback works on any port, as through an SSH
   * tunnel.
   */
  redeem(secret: string, origin: string): string {
    const issued = this.#issued.get(secret);
    this.#issued.delete(secret);
    if (!issued || issued.expiresAtMs <= this.clock.now()) {
      throw new MusterError("Unauthorized", "this sign-in link has been used already, or has expired");
    }
    if (origin !== issued.origin && !(LOOPBACK.test(origin) && LOOPBACK.test(issued.origin))) {
      throw new MusterError("Unauthorized", `this sign-in link is for ${issued.origin}`);
    }
    return issued.credential;
  }
}
