import type { OutgoingHttpHeaders } from "node:http2";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import type { Wire } from "../../runtime/wire.ts";
import type { KubeCredentials, KubeIdentity } from "../credentials/credentials.ts";
import { errorFromResponse, hasStatus, KubeError } from "../errors.ts";
import { Call } from "./call.ts";
import { Exchange, type ResponseHead } from "./exchange.ts";
import { ConnectionPool } from "./pool.ts";
import { Slots } from "./slots.ts";
import { upgrade } from "./upgrade.ts";

export interface TransportOptions {
  /** The most requests in flight; others wait their turn. Watches and logs do not count. Default 64. */
  readonly concurrency?: number;
  /** The deadline of a request that sets none. Default 30 s. */
  readonly timeoutMs?: number;
  /** The time that a connection may take to open. Default 10 s. */
  readonly connectTimeoutMs?: number;
  /** A connection is pinged after this much silence, and dropped after as much again. Default 10 s. */
  readonly pingMs?: number;
  /** The server also records the user agent as the manager of the fields that are written. */
  readonly userAgent?: string;
  readonly clock?: Clock;
}

export interface CallOptions {
  readonly signal?: AbortSignal;
  /** The deadline covers the wait for a turn and every retry. For a stream, it covers only the opening. */
  readonly timeoutMs?: number;
  /**
   * Lets every other request go first, however long that takes, so the deadline begins with its turn. This suits Events
   * and other writes that nothing waits on.
   */
  readonly background?: boolean;
}

export interface KubeRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;
  /** The body is sent as JSON. */
  readonly body?: unknown;
  readonly contentType?: string;
}

export interface StreamOptions extends Omit<CallOptions, "background"> {
  /** Fails the stream after this much silence. */
  readonly idleMs?: number;
  /** Called when the server has accepted the request. */
  readonly onOpen?: () => void;
}

/** Each lane has connections of its own, so a burst in one cannot hold up another. */
type Lane = "request" | "watch" | "log" | "relayed";

const MOST_ATTEMPTS = 10;

/** Carries requests to one API server, and repeats those that are safe to repeat. */
export class KubeTransport {
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  readonly #headers: OutgoingHttpHeaders;
  readonly #pathPrefix: string;
  readonly #pools: Record<Lane, ConnectionPool>;
  readonly #slots: Slots;
  readonly #calls = new Set<Call>();
  #closed = false;

  constructor(
    private readonly credentials: KubeCredentials,
    options: TransportOptions,
  ) {
    const { clock = systemClock, connectTimeoutMs = 10_000, pingMs = 10_000, userAgent = "muster" } = options;
    const pool = (windowBytes: number): ConnectionPool =>
      new ConnectionPool({ credentials, clock, connectTimeoutMs, pingMs, windowBytes });
    // The server drops a watch that falls behind, so watches get a wide window. A log's reader may stall for good.
    this.#pools = { request: pool(4 << 20), watch: pool(16 << 20), log: pool(256 << 10), relayed: pool(4 << 20) };
    this.#slots = new Slots(options.concurrency ?? 64);
    this.#clock = clock;
    this.#timeoutMs = options.timeoutMs ?? 30_000;
    this.#headers = { ...credentials.headers, accept: "application/json, */*", "user-agent": userAgent };
    this.#pathPrefix = credentials.server.pathname.replace(/\/+$/, "");
  }

  /** Sends a request and returns the body of the answer. Only the request lane waits for a turn. */
  async send(lane: Lane, request: KubeRequest, options: CallOptions): Promise<string> {
    const call = this.#begin(request, options);
    const { background = false, timeoutMs = this.#timeoutMs } = options;
    if (background) call.limit(undefined);
    const work = (): Promise<string> => {
      if (background) call.limit(timeoutMs);
      return this.#attempt(lane, call, request, async (exchange) => {
        const text = await exchange.text();
        exchange.close();
        return text;
      });
    };
    try {
      return await (lane === "request" ? this.#slots.run(call, background, work) : work());
    } finally {
      this.#finish(call);
    }
  }

  /** Yields the body of the answer as it arrives. Nothing is sent until the first read. */
  async *stream(lane: Lane, request: KubeRequest, options: StreamOptions): AsyncGenerator<Buffer, void> {
    const call = this.#begin(request, options);
    let exchange: Exchange | undefined;
    try {
      exchange = await this.#attempt(lane, call, request, async (opened) => opened);
      options.onOpen?.();
      for (;;) {
        call.limit(options.idleMs);
        const chunk = await exchange.read();
        if (!chunk) return;
        call.limit(undefined);
        yield chunk;
      }
    } finally {
      exchange?.close();
      this.#finish(call);
    }
  }

  /** Opens a WebSocket for as long as `use` takes. The deadline covers only the opening. */
  async withWebSocket<T>(
    request: KubeRequest,
    protocol: string,
    options: CallOptions,
    use: (wire: Wire) => Promise<T>,
  ): Promise<T> {
    const call = this.#begin(request, options);
    const over = new AbortController();
    const { identities } = this.credentials;
    const open = async (mayRenew: boolean): Promise<Wire> => {
      const identity = await call.step(identities.current());
      const handshake = { path: this.#pathOf(request), headers: this.#headers, protocol, signal: over.signal };
      return call.step(upgrade(this.credentials, identity, handshake)).catch((error: unknown) => {
        if (!mayRenew || !hasStatus(error, 401)) throw error;
        identities.reject(identity);
        return open(false);
      });
    };
    try {
      const wire = await open(true);
      call.limit(undefined);
      return await call.step(use(wire));
    } finally {
      over.abort();
      this.#finish(call);
    }
  }

  close(): void {
    this.#closed = true;
    for (const call of this.#calls) call.cancel();
    for (const pool of Object.values(this.#pools)) pool.close();
  }

  #begin({ method, path }: KubeRequest, { signal, timeoutMs = this.#timeoutMs }: CallOptions): Call {
    const call = new Call(this.#clock, `${method} ${path}`, signal);
    if (this.#closed) call.cancel();
    call.limit(timeoutMs);
    this.#calls.add(call);
    return call;
  }

  #finish(call: Call): void {
    call.finish();
    this.#calls.delete(call);
  }

  /** Tries until the server accepts the request. Then `accept` must close the exchange, unless it throws. */
  async #attempt<T>(
    lane: Lane,
    call: Call,
    request: KubeRequest,
    accept: (exchange: Exchange) => Promise<T>,
  ): Promise<T> {
    const { identities } = this.credentials;
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    let renewed = false;
    let reconnected = false;
    for (let attempt = 1; ; attempt++) {
      if (call.error) throw call.error;
      const identity = await call.step(identities.current());
      if (call.error) throw call.error;
      const exchange = new Exchange(call, this.#pools[lane].acquire(identity));
      let head: ResponseHead | undefined;
      try {
        head = await exchange.send(this.#headersOf(request, identity), body);
        if (head.status < 300) return await accept(exchange);
        throw errorFromResponse(head.status, await exchange.text());
      } catch (error) {
        const { refused, sent } = exchange;
        exchange.close();
        if (!(error instanceof KubeError) || attempt === MOST_ATTEMPTS) throw error;
        if (error.status === 401 && !renewed) {
          renewed = true;
          identities.reject(identity);
        } else if (error.status === 429 && !error.hasCause("DisruptionBudget")) {
          // The slot is kept meanwhile, which slows the other requests too.
          const delayMs = retryDelayMs(head?.retryAfter, this.#clock.now());
          if (delayMs >= call.leftMs) throw error;
          await call.pause(delayMs);
        } else if (error.reason === "Unreachable" && sent && !refused && request.method === "GET" && !reconnected) {
          reconnected = true;
        } else if (!refused) {
          throw error;
        }
      }
    }
  }

  #pathOf({ path, query }: KubeRequest): string {
    return `${this.#pathPrefix}${path}${query ? searchOf(query) : ""}`;
  }

  #headersOf(request: KubeRequest, identity: KubeIdentity): OutgoingHttpHeaders {
    const { method, body, contentType } = request;
    return {
      ":method": method,
      ":path": this.#pathOf(request),
      authorization: identity.authorization,
      "content-type": body === undefined ? undefined : (contentType ?? "application/json"),
      ...this.#headers,
    };
  }
}

function searchOf(query: NonNullable<KubeRequest["query"]>): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? []].flat()) search.append(name, `${each}`);
  }
  return search.size > 0 ? `?${search}` : "";
}

/** Retry-After is a number of seconds or a date. */
function retryDelayMs(retryAfter: string | undefined, nowMs: number): number {
  const text = retryAfter ?? "";
  const delayMs = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - nowMs;
  return Number.isNaN(delayMs) ? 1000 : delayMs;
}
