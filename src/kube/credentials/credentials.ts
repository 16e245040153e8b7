import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { Clock } from "../../runtime/clock.ts";
import { type KubeError, localError, messageOf } from "../errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** How to reach one cluster, and how to authenticate there. */
export interface KubeCredentials {
  readonly server: URL;
  /** The context's namespace, or the one that this pod runs in. */
  readonly namespace: string;
  readonly ca?: string;
  readonly serverName?: string;
  readonly insecure?: boolean;
  readonly proxy?: URL;
  /** Headers for every request, such as those of impersonation. */
  readonly headers?: Readonly<Record<string, string | string[]>>;
  readonly identities: IdentityCache;
}

export interface KubeIdentity {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface ExpiringIdentity {
  readonly identity: KubeIdentity;
  readonly renewAtMs: number;
  /** Until this time the identity is still used if it cannot be renewed. */
  readonly expiresAtMs: number;
}

/** How often files that may be rotated are read again. */
const REREAD_MS = 60_000;

/** Keeps an identity fresh. However many requests wait for one, it is fetched once. */
export class IdentityCache {
  #cached: ExpiringIdentity | undefined;
  #renewal: Promise<KubeIdentity> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly fetch: () => Promise<ExpiringIdentity>,
  ) {}

  static reread(clock: Clock, read: () => Promise<KubeIdentity>): IdentityCache {
    return new IdentityCache(clock, async () => ({
      identity: await read(),
      renewAtMs: clock.now() + REREAD_MS,
      expiresAtMs: Number.POSITIVE_INFINITY,
    }));
  }

  current(): KubeIdentity | Promise<KubeIdentity> {
    if (this.#cached && this.clock.now() < this.#cached.renewAtMs) return this.#cached.identity;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Drops an identity that the server refused. One that has replaced it meanwhile is kept. */
  reject(identity: KubeIdentity): void {
    if (this.#cached?.identity === identity) this.#cached = undefined;
  }

  async #renew(): Promise<KubeIdentity> {
    try {
      const fetched = await this.fetch();
      checkCertificate(fetched.identity, this.clock.now());
      this.#cached = fetched;
    } catch (error) {
      if (!this.#cached || this.clock.now() >= this.#cached.expiresAtMs) throw error;
      this.#cached = { ...this.#cached, renewAtMs: Math.min(this.clock.now() + REREAD_MS, this.#cached.expiresAtMs) };
    }
    return this.#cached.identity;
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

function checkCertificate({ cert, key }: KubeIdentity, nowMs: number): void {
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
