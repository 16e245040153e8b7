import type { Role } from "../model/roles.ts";
import type { Collection } from "./collections.ts";

export interface TokenRecord {
  readonly id: string;
  /** The SHA-256 of the token's secret, in hex. The secret is 256 random bits, so a slow hash would add nothing. */
  readonly digest: string;
  readonly user: string;
  readonly role: Role;
  readonly groups: readonly string[];
  readonly description?: string;
  /**
   * The id of the token that made this one. A token never expires later than its parent, and is revoked with its
   * parent.
   */
  readonly parent?: string;
  /** The client that got the token by signing in through the identity provider. */
  readonly signIn?: "console" | "command line";
  readonly createdBy: string;
  readonly createdAtMs: number;
  readonly expiresAtMs: number;
  /** True if the token came from a backup, and no admin has said yet that it is still wanted. */
  readonly isUnconfirmed?: boolean;
}

export const TOKENS: Collection<TokenRecord> = { kind: "token" };
