import { IncomingMessage } from "node:http";
import websocket from "@fastify/websocket";
import type { FastifyInstance, RouteOptions } from "fastify";
import { MusterError } from "../model/errors.ts";

/** The largest WebSocket message. A peer that sends a larger one is disconnected. */
const MESSAGE_BYTES = 1024 * 1024;
const GOING_AWAY = 1001;
const CLOSE_GRACE_MS = 500;

declare module "fastify" {
  interface FastifyContextConfig {
    /** This is set on every route that has a `wsHandler`. */
    upgrades?: boolean;
  }
}

/**
 * Node stops reading a request as HTTP when it offers any upgrade at all. Some clients offer h2c with every request,
 * and their bodies must still be read.
 */
export class OnlyWebSocketsUpgrade extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(isOffered: boolean) {
    this.offersUpgrade = isOffered;
  }
}

/** Lets routes have a `wsHandler`. Their hooks run before the upgrade, so what those throw is an ordinary answer. */
export async function acceptWebSockets(app: FastifyInstance): Promise<void> {
  await app.register(websocket, {
    options: { maxPayload: MESSAGE_BYTES },
    preClose(done) {
      for (const client of app.websocketServer.clients) {
        client.close(GOING_AWAY, "the server is stopping");
        setTimeout(() => client.terminate(), CLOSE_GRACE_MS).unref();
      }
      done();
    },
  });
  app.addHook("onRoute", (route: RouteOptions) => {
    if (route.wsHandler || route.websocket) route.config = { ...route.config, upgrades: true };
  });
  app.addHook("preValidation", async ({ ws, is404, routeOptions: { config, url } }) => {
    if (is404 || ws === (config.upgrades ?? false)) return;
    throw new MusterError("Invalid", ws ? `${url} is not a WebSocket` : `${url} is a WebSocket; ask for an upgrade`);
  });
}
