import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Actor } from "../control/world.ts";
import { MusterError } from "../model/errors.ts";

declare module "fastify" {
  interface FastifyRequest {
    actor: Actor;
  }
  interface FastifyContextConfig {
    /** It needs no token. */
    open?: boolean;
  }
}

export interface Credentials {
  readonly token: string;
  /** Whose token it is. */
  readonly user: string;
}

/** Every route needs the token unless it says otherwise, on loopback too: the API runs commands. */
export function requireToken(app: FastifyInstance, { token, user }: Credentials): void {
  const expected = hash(token);
  app.decorateRequest("actor");
  app.addHook("onRequest", async (request) => {
    if (request.routeOptions.config.open) return;
    const [, given] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "") ?? [];
    if (given === undefined) {
      throw new MusterError("Unauthorized", 'send "Authorization: Bearer TOKEN"; the server keeps it in server.json');
    }
    if (!timingSafeEqual(hash(given), expected)) throw new MusterError("Unauthorized", "the token is not valid here");
    request.actor = { user, isAdmin: true, onOwnMachine: isFromOwnMachine(request) };
  });
}

function hash(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

/** A proxy on this machine speaks for somebody who may not be. */
function isFromOwnMachine({ socket, headers }: FastifyRequest): boolean {
  const { remoteAddress = "", localAddress } = socket;
  const isHere = remoteAddress === localAddress || /^(::1$|(::ffff:)?127\.)/.test(remoteAddress);
  return isHere && headers.forwarded === undefined && headers["x-forwarded-for"] === undefined;
}
