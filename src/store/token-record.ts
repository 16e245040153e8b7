import type { Role } from "../model/roles.ts";
import type { Collection } from "./shelves.ts";

export interface TokenRecord {
  readonly id: string;
  /** The SHA-256 of its secret, in hex. The secret is 256 random bits, so a slow hash would add nothing. */
  readonly digest: string;
  readonly user: string;
  readonly role: Role;
  readonly groups: readonly string[];
  readonly description?: string;
  /** The id of the token that made it. It never expires later than that one, and is revoked with it. */
  readonly parent?: string;
  /** What signed in for it through the identity provider. */
  readonly signIn?: "console" | "command line";
  readonly createdBy: string;
  readonly createdAtMs: number;
  readonly expiresAtMs: number;
  /** It came from a backup, and no admin has said yet that it is still wanted. */
  readonly isUnconfirmed?: boolean;
}

export const TOKENS: Collection<TokenRecord> = { kind: "token" };
