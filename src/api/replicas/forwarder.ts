import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { digestOfToken } from "../../auth/tokens.ts";
import { bindingOf } from "../../federation/wire/websocket.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { bearerOf } from "../access/bearer.ts";
import { HEAD_BYTES } from "../bounds/bounds.ts";
import { stopSignal } from "../drain.ts";
import { healthOf } from "../health.ts";
import type { Metrics } from "../metrics/metrics.ts";
import { asksForMetrics } from "../metrics/routes.ts";
import { problemOf, refuseUnparsed } from "../problems.ts";
import { OnlyWebSocketsUpgrade } from "../websockets.ts";
import type { LeaderConnector } from "./leader-connector.ts";
import { endOnStop } from "./relay.ts";

/** This header carries the follower's own token, which lets the leader believe its X-Forwarded-For. */
export const REPLICA_HEADER = "muster-replica";
/** This header passes on the value that a member signs for its TLS connection, which ends at the follower. */
export const BINDING_HEADER = "muster-channel-binding";
const HOP_BY_HOP_HEADERS = [BINDING_HEADER, "connection", "keep-alive", "upgrade", "expect", "http2-settings"];
const TUNNEL_LISTENERS = 20;

export interface ForwarderOptions {
  readonly connector: LeaderConnector;
  readonly token: string;
  readonly metrics: Metrics;
  /** The replica's own API, while it leads. */
  readonly ownApi: () => http.Server | undefined;
}

/**
 * Makes a replica's HTTP server. It keeps its port and its connections whoever leads, so no client is cut off by a
 * takeover. A follower answers for its own health and metrics, and forwards all else to the leader.
 */
export function createForwarder(options: ForwarderOptions): http.Server {
  // The timeouts are the API's own. A copy into a task may take any time to send.
  const timeouts = { keepAliveTimeout: 72_000, requestTimeout: 0, headersTimeout: 60_000 };
  const server = http.createServer({ IncomingMessage: OnlyWebSocketsUpgrade, maxHeaderSize: HEAD_BYTES, ...timeouts });
  server.on("clientError", refuseUnparsed);
  server.on("request", (request, response) => {
    if (options.ownApi()?.emit("request", request, response)) return;
    answer(options, request, response).catch((error: unknown) => refuse(response, error));
  });
  server.on("upgrade", (request, socket, head) => {
    if (options.ownApi()?.emit("upgrade", request, socket, head)) return;
    socket.on("error", () => {});
    tunnel(options, request, socket, head).catch((error: unknown) => {
      const body = JSON.stringify(problemOf(asUnavailable(error)));
      socket.end(
        `HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\nconnection: close\r\n\r\n${body}`,
      );
    });
  });
  return server;
}

async function answer(
  options: ForwarderOptions,
  request: http.IncomingMessage,
  response: http.ServerResponse,
): Promise<void> {
  const { connector, metrics } = options;
  const { method, url = "/" } = request;
  if (method === "GET" && /^\/(healthz|readyz)(\?|$)/.test(url)) {
    if (url.startsWith("/readyz") && connector.fault) throw new MusterError("Unavailable", connector.fault);
    return void response.setHeader("content-type", "text/plain; charset=utf-8").end(healthOf(url));
  }
  const isScrape = asksForMetrics(request);
  if (isScrape && hasOwnToken(options, request)) return metrics.send(response);
  // Only the leader knows the other tokens.
  const ask = (): Promise<http.IncomingMessage> => askLeader(options, isScrape ? "/v1/server" : url, response);
  const reply = await ask().catch((error: unknown) => {
    // A leader that stops resets the connections that it has not read yet. A read can safely go to its successor.
    if (!isRead(request) || error instanceof MusterError || response.destroyed) throw error;
    return ask();
  });
  if (isScrape && reply.statusCode === 200) {
    reply.on("error", () => {}).resume();
    return metrics.send(response);
  }
  response.writeHead(reply.statusCode ?? 502, withoutHopByHop(reply.headers)).flushHeaders();
  pipeline(reply, response, () => request.resume());
  endOnStop(reply, response);
}

function isRead({ method, headers }: http.IncomingMessage): boolean {
  return method === "GET" && !("content-length" in headers || "transfer-encoding" in headers);
}

/** Resolves once the leader's answer has begun, and rejects if the connection breaks before that. */
async function askLeader(
  options: ForwarderOptions,
  path: string,
  response: http.ServerResponse,
): Promise<http.IncomingMessage> {
  const request = response.req;
  const socket = await connectFor(options.connector, response);
  const onward = http.request({
    method: request.method,
    path,
    headers: headersOf(options, request),
    createConnection: () => socket,
  });
  if (path.startsWith("/v1/assignment?")) {
    // A swarm member's long poll outlasts what a stop may take, and the member asks again by itself.
    const stop = new MusterError("Unavailable", "the server is stopping");
    stopSignal(response).addEventListener("abort", () => onward.destroy(stop));
  }
  // Once the answer has begun, a broken connection ends it through the pipeline.
  onward.on("error", () => {});
  request.pipe(onward);
  const [reply] = await once(onward, "response");
  return reply;
}

function hasOwnToken({ token }: ForwarderOptions, request: http.IncomingMessage): boolean {
  const given = bearerOf(request) ?? "";
  return timingSafeEqual(Buffer.from(digestOfToken(given)), Buffer.from(digestOfToken(token)));
}

async function tunnel(
  options: ForwarderOptions,
  request: http.IncomingMessage,
  client: Duplex,
  head: Buffer,
): Promise<void> {
  const binding = bindingOf(request.socket);
  const socket = await connectFor(options.connector, client);
  const headers = {
    ...headersOf(options, request),
    ...(binding && { [BINDING_HEADER]: binding }),
    connection: "upgrade",
    upgrade: "websocket",
  };
  const lines = Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${value}\r\n`),
  );
  socket.write(`${request.method} ${request.url} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
  socket.write(head);
  // A TLS socket that is both ends of a pipeline has more listeners than Node allows without a warning.
  client.setMaxListeners(TUNNEL_LISTENERS);
  pipeline(client, socket, client, () => client.destroy());
}

/** Opens a connection to the leader that closes when the client's does. */
async function connectFor(connector: LeaderConnector, client: Duplex | http.ServerResponse): Promise<Socket> {
  const gone = new AbortController();
  client.once("close", () => gone.abort());
  const socket = await connector.connect(gone.signal);
  client.once("close", () => socket.destroy());
  return socket;
}

function headersOf({ token }: ForwarderOptions, { headers, socket }: http.IncomingMessage): http.OutgoingHttpHeaders {
  const route = [headers["x-forwarded-for"] ?? [], socket.remoteAddress ?? "unknown"].flat();
  return { ...withoutHopByHop(headers), "x-forwarded-for": route.join(", "), [REPLICA_HEADER]: token };
}

function withoutHopByHop(headers: http.IncomingHttpHeaders): http.OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP_HEADERS.includes(name)));
}

function refuse(response: http.ServerResponse, error: unknown): void {
  if (response.writableEnded) return;
  if (response.headersSent) return void response.destroy();
  const problem = problemOf(asUnavailable(error));
  response.req.resume();
  response.writeHead(problem.status, { "content-type": "application/problem+json" }).end(JSON.stringify(problem));
}

function asUnavailable(error: unknown): MusterError {
  if (error instanceof MusterError) return error;
  return new MusterError(
    "Unavailable",
    `the leader did not answer, and may have carried out the request: ${messageOf(error)}`,
  );
}
