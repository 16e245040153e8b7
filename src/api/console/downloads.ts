// A browser saves a large answer to disk only if it makes the request itself, and then it cannot send the session's key.
// A download ticket stands in for that key, in one GET. The request still needs the session's cookie, and is checked
// like any other of its route. So a ticket that shows in a proxy's log is worth nothing.

import type { IncomingMessage } from "node:http";
import type { FastifyRequest } from "fastify";
import { MusterError } from "../../model/errors.ts";
import type { DownloadRequest, DownloadTicket } from "../../model/schemas/session.ts";
import { SESSION_KEY } from "../../model/session.ts";
import type { Clock } from "../../runtime/clock.ts";
import { OneTimeSecrets } from "./one-time-secrets.ts";

const LIFE_MS = 60_000;
const ADDRESS = /^\/v1\/downloads\/([\w-]+)$/;

export class Downloads {
  readonly #issued: OneTimeSecrets<DownloadRequest & { readonly credential: string; readonly key: string }>;
  readonly #fileNames = new WeakMap<IncomingMessage, string>();

  constructor(clock: Pick<Clock, "now">) {
    this.#issued = new OneTimeSecrets(clock, LIFE_MS);
  }

  issue({ identity: { credential, session }, headers }: FastifyRequest, wanted: DownloadRequest): DownloadTicket {
    const key = headers[SESSION_KEY.header];
    if (!session || typeof key !== "string")
      throw new MusterError("Invalid", "only a browser needs a download ticket; with a token, call the route itself");
    const { secret, expiresAt } = this.#issued.issue({ ...wanted, credential, key });
    return { ticket: secret, expiresAt };
  }

  /** Turns a request with a good ticket into the one that the ticket is for. Returns the URL by which to route it. */
  redeem(request: IncomingMessage): string {
    const { url = "", method, headers } = request;
    const ticket = method === "GET" && headers.upgrade === undefined ? ADDRESS.exec(url)?.[1] : undefined;
    const issued = ticket && this.#issued.redeem(ticket);
    if (!issued) return url;
    headers[SESSION_KEY.header] = issued.key;
    this.#fileNames.set(request, issued.fileName);
    return issued.path;
  }

  /** The name under which to save the answer, if the request came with a ticket. */
  fileNameFor(request: IncomingMessage): string | undefined {
    return this.#fileNames.get(request);
  }
}
