import { MusterError } from "../../model/errors.ts";
import type { Ticket } from "../../model/schemas/session.ts";
import type { Clock } from "../../runtime/clock.ts";
import { OneTimeSecrets } from "./one-time-secrets.ts";

const LIFE_MS = 120_000;
const LOOPBACK = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

/**
 * One-time tickets for signing in to the console. They travel in a URL's fragment, which no server, proxy or log is
 * sent.
 */
export class Tickets {
  readonly #issued: OneTimeSecrets<{ readonly credential: string; readonly origin: string }>;

  constructor(clock: Pick<Clock, "now">) {
    this.#issued = new OneTimeSecrets(clock, LIFE_MS);
  }

  issue(credential: string, serverUrl: string): Ticket {
    const { origin, pathname } = new URL(serverUrl);
    const { secret, expiresAt } = this.#issued.issue({ credential, origin });
    const url = `${origin}${pathname.replace(/\/+$/, "")}/console/#ticket=${secret}`;
    return { url, expiresAt };
  }

  /**
   * Returns the credential that a ticket was issued for. A ticket for loopback works on any port, as through an SSH
   * tunnel.
   */
  redeem(secret: string, origin: string): string {
    const issued = this.#issued.redeem(secret);
    if (!issued) throw new MusterError("Unauthorized", "this sign-in link has been used already, or has expired");
    if (origin !== issued.origin && !(LOOPBACK.test(origin) && LOOPBACK.test(issued.origin))) {
      throw new MusterError("Unauthorized", `this sign-in link is for ${issued.origin}`);
    }
    return issued.credential;
  }
}
