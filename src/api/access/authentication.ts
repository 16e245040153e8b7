import { timingSafeEqual } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { digestOfToken, type Person } from "../../auth/tokens.ts";
import type { Control } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import type { SessionRecord } from "../../store/session-record.ts";
import type { TokenRecord } from "../../store/token-record.ts";
import { sessionOf } from "../console/browser-session.ts";
import type { Replicas } from "../replicas/replicas.ts";
import { bearerOf } from "./bearer.ts";

export interface Credentials {
  /** The home's own token, and the name of the home's owner. */
  readonly token: string;
  readonly user: string;
  /** The other replicas, on PostgreSQL. Each replica's own token counts as an owner's. */
  readonly replicas?: Replicas;
}

/** Who the caller has proved to be. */
export interface Identity extends Person {
  /** The digest of the caller's token. A session stands for the token that opened it. */
  readonly credential: string;
  /** The token's record. An owner's token has none. */
  readonly token?: TokenRecord;
  readonly session?: SessionRecord;
  /** Whether the caller has this home's own token, and not another replica's. */
  readonly ownsHome: boolean;
}

/** Makes the check of a request's credential. It returns undefined if there is none, and throws if it is false. */
export function authenticator(
  { tokens, sessions }: Control,
  { token: ownToken, user, replicas }: Credentials,
): (request: FastifyRequest) => Promise<Identity | undefined> {
  const own = Buffer.from(digestOfToken(ownToken));
  return async (request) => {
    const bearer = bearerOf(request);
    const session = bearer === undefined ? sessionOf(sessions, request) : undefined;
    const credential = bearer === undefined ? session?.credential : digestOfToken(bearer);
    if (credential === undefined) return undefined;
    const token = tokens.find(credential);
    if (token)
      return { user: token.user, role: token.role, groups: token.groups, credential, token, session, ownsHome: false };
    const ownsHome = timingSafeEqual(Buffer.from(credential), own);
    if (ownsHome || (await replicas?.isOwnersToken(credential))) {
      return { user, role: "admin", groups: [], credential, session, ownsHome };
    }
    throw new MusterError(
      "Unauthorized",
      session
        ? "the session has ended; sign in again"
        : "the token is not valid here; it may have expired or been revoked",
    );
  };
}
