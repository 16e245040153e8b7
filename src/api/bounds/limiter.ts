import type { FastifyInstance, FastifyReply, FastifyRequest, RouteHandlerMethod, RouteOptions } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { TAR } from "../../model/files.ts";
import { Allowance, type Release } from "../../runtime/allowance.ts";
import { systemClock } from "../../runtime/clock.ts";
import { RoundRobin } from "../../runtime/round-robin.ts";
import { payloadOf } from "./answer.ts";
import { parseBody } from "./body.ts";
import { AT_ONCE, type Bounds, MOST_WAITING, SMALL, TRANSFER_MS } from "./bounds.ts";
import { Holdings } from "./holdings.ts";

declare module "fastify" {
  interface FastifyRequest {
    holdings: Holdings;
  }
}

export interface LimiterOptions {
  /** Whose share a request counts against. */
  readonly userOf: (request: FastifyRequest) => string;
  readonly mostStreams: number;
}

/** Holds every route to its bounds, and every user to a share of the server's memory and time. */
export class Limiter {
  readonly turns = new RoundRobin(systemClock);
  readonly #reads = new Allowance(AT_ONCE.reads);
  readonly #changes = new Allowance(AT_ONCE.changes);
  readonly #answering = new Allowance(AT_ONCE.answering);
  readonly #downloads = new Allowance(AT_ONCE.downloads);
  readonly #bodyBytes = new Allowance(AT_ONCE.bodyBytes);
  readonly #streams: Allowance;

  constructor(
    app: FastifyInstance,
    private readonly options: LimiterOptions,
  ) {
    this.#streams = new Allowance({ each: options.mostStreams });
    app.decorateRequest("holdings");
    app.removeAllContentTypeParsers();
    // The bytes are parsed in the request's turn.
    app.addContentTypeParser("application/json", { parseAs: "buffer" }, (_request, bytes, done) => done(null, bytes));
    app.addHook("onRoute", (route: RouteOptions) => {
      const bounds = route.config?.bounds;
      if (!bounds) throw new Error(`${route.method} ${route.url} does not declare its bounds`);
      route.bodyLimit = bounds.bodyBytes;
      route.handler = this.#bounded(route.handler.bind(app), bounds);
    });
    app.addHook("preParsing", (request, reply) => this.#admit(request, reply));
  }

  /** Waits for the request's share before its body is read, so that until then the body stays with the client. */
  async #admit(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const { bounds = SMALL, open } = request.routeOptions.config;
    const holdings = new Holdings(this.options.userOf(request), reply);
    const { user, closed } = holdings;
    request.holdings = holdings;
    if (bounds.isStream) holdings.keepUntilClosed(await this.#openStream(holdings, reply));
    // Anyone at an address could otherwise keep the others there from signing in, and health checks from their answer.
    else if (!open) holdings.keepUntilClosed(await this.#waitInLine(holdings, reply));
    if (bounds.isDownload) holdings.keepUntilClosed(await this.#downloads.take(user, 1, closed));
    const bytes = bytesToCome(request, bounds);
    if (bytes > SMALL.bodyBytes) holdings.keepUntilClosed(await this.#bodyBytes.take(user, bytes, closed));
    if (bytes > 0) holdings.keepUntilClosed(cutOffUnless(request, () => request.raw.complete));
  }

  #openStream({ user }: Holdings, reply: FastifyReply): Promise<Release> {
    const { mostStreams } = this.options;
    if (this.#streams.heldBy(user) < mostStreams) return this.#streams.take(user);
    const streams = `${mostStreams} streams open at once, such as watches, logs and terminals`;
    return refuse(reply, `one user may have ${streams}; close some, or ask an admin to raise userLimits.streams`);
  }

  #waitInLine({ user, closed }: Holdings, reply: FastifyReply): Promise<Release> {
    const requests = reply.request.method === "GET" ? this.#reads : this.#changes;
    if (requests.waitingOf(user) < MOST_WAITING) return requests.take(user, 1, closed);
    return refuse(reply, `one user may have ${MOST_WAITING} requests waiting; send fewer at once`);
  }

  #bounded(handler: (request: FastifyRequest, reply: FastifyReply) => unknown, bounds: Bounds): RouteHandlerMethod {
    return (request, reply) => {
      const { holdings, method, routeOptions, body } = request;
      const turn = (): Promise<void> => this.turns.turn(holdings.user);
      return holdings.handle(async () => {
        if (method === "GET" && !bounds.isStream && !routeOptions.config.open) {
          holdings.keepUntilHandled(await this.#answering.take(holdings.user, 1, holdings.closed));
        }
        await turn();
        if (body instanceof Uint8Array && !bounds.isForChecker) request.body = parseBody(body, bounds);
        const payload = await payloadOf(await handler(request, reply), reply, turn);
        if (!bounds.isStream) holdings.keepUntilClosed(cutOffUnless(request, () => reply.raw.writableFinished));
        return payload;
      });
    };
  }
}

/** A body of unknown length counts as the largest. One that says it is too large is refused unread. */
function bytesToCome({ headers }: FastifyRequest, { bodyBytes }: Bounds): number {
  if (headers["content-type"]?.toLowerCase().startsWith(TAR)) return 0;
  const bytes = headers["transfer-encoding"] ? bodyBytes : Number(headers["content-length"] ?? 0);
  return bytes > bodyBytes ? 0 : bytes;
}

/** Ends the connection of a client that stalls, which would otherwise keep its share for ever. */
function cutOffUnless({ socket }: FastifyRequest, isDone: () => boolean): Release {
  const timer = setTimeout(() => isDone() || socket.destroy(), TRANSFER_MS).unref();
  return () => clearTimeout(timer);
}

function refuse(reply: FastifyReply, message: string): never {
  reply.header("retry-after", 1);
  throw new MusterError("RateLimited", message);
}
