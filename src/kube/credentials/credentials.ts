import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { Clock } from "../../runtime/clock.ts";
import { type KubeError, localError, messageOf } from "../errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** How to reach one cluster, and whom to be there. */
export interface Credentials {
  readonly server: URL;
  /** The context's namespace, or the one that this pod runs in. */
  readonly namespace: string;
  readonly ca?: string;
  readonly serverName?: string;
  readonly insecure?: boolean;
  readonly proxy?: URL;
  /** Sent with every request. */
  readonly headers?: Readonly<Record<string, string | string[]>>;
  readonly identities: Identities;
}

export interface Identity {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface Lease {
  readonly identity: Identity;
  readonly renewAtMs: number;
  /** Until then the identity still serves if it cannot be renewed. */
  readonly expiresAtMs: number;
}

/** How often files that may be rotated are read again. */
const REREAD_MS = 60_000;

/** Keeps an identity fresh. However many requests wait for one, it is fetched once. */
export class Identities {
  #lease: Lease | undefined;
  #renewal: Promise<Identity> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly fetch: () => Promise<Lease>,
  ) {}

  static reread(clock: Clock, read: () => Promise<Identity>): Identities {
    return new Identities(clock, async () => ({
      identity: await read(),
      renewAtMs: clock.now() + REREAD_MS,
      expiresAtMs: Number.POSITIVE_INFINITY,
    }));
  }

  current(): Identity | Promise<Identity> {
    if (this.#lease && this.clock.now() < this.#lease.renewAtMs) return this.#lease.identity;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** The server refused this identity. One that has replaced it meanwhile is kept. */
  reject(identity: Identity): void {
    if (this.#lease?.identity === identity) this.#lease = undefined;
  }

  async #renew(): Promise<Identity> {
    try {
      const lease = await this.fetch();
      checkCertificate(lease.identity, this.clock.now());
      this.#lease = lease;
    } catch (error) {
      if (!this.#lease || this.clock.now() >= this.#lease.expiresAtMs) throw error;
      this.#lease = { ...this.#lease, renewAtMs: Math.min(this.clock.now() + REREAD_MS, this.#lease.expiresAtMs) };
    }
    return this.#lease.identity;
  }
}

export function badCredentials(message: string): KubeError {
  return localError("BadCredentials", message);
}

export function bearer(token: string, source: string): string {
  const trimmed = token.trim();
  if (trimmed === "") throw badCredentials(`${source} is empty`);
  if (!/^[\x20-\x7e]+$/.test(trimmed)) throw badCredentials(`${source} has characters that no token may have`);
  return `Bearer ${trimmed}`;
}

export async function readText(what: string, path: string): Promise<string> {
  try {
    const bytes = await readFile(path);
    // PowerShell's `>` writes UTF-16, which kubectl reads.
    return legacyHookDecode(bytes, "utf-8");
  } catch (error) {
    // Someone may have pasted a key where its path belongs.
    const shown = /^[^\n]{1,200}$/.test(path) ? path : "(not a path)";
    throw badCredentials(`cannot read ${what} ${shown}: ${(error as NodeJS.ErrnoException).code}`);
  }
}

export function parseCertificate(what: string, pem: string): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch {
    throw badCredentials(`${what} is not a PEM certificate`);
  }
}

function checkCertificate({ cert, key }: Identity, nowMs: number): void {
  if (cert === undefined && key === undefined) return;
  if (cert === undefined) throw badCredentials("there is a client key but no client certificate");
  if (key === undefined) throw badCredentials("there is a client certificate but no client key");
  const expiry = new Date(parseCertificate("the client certificate", cert).validTo);
  if (expiry.getTime() < nowMs) throw badCredentials(`the client certificate expired at ${expiry.toISOString()}`);
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw badCredentials(`the client key is not a PEM key that matches the client certificate: ${messageOf(error)}`);
  }
}
