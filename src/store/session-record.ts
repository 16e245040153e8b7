import type { Collection } from "./collections.ts";

/** A browser that has signed in. Only digests of its secrets are kept. */
export interface SessionRecord {
  /** The digest of the session's cookie and its key together. */
  readonly id: string;
  /** Names the credential that the browser signed in with. The session has the rights which that credential has now. */
  readonly credential: string;
  /** The page's origin, and the Host header that its requests arrive with. Behind a proxy they may differ. */
  readonly origin: string;
  readonly host: string;
  readonly expiresAtMs: number;
}

export const SESSIONS: Collection<SessionRecord> = { kind: "session" };
