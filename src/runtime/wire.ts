import { on } from "node:events";
import type { ClientRequestArgs, IncomingMessage } from "node:http";
import type { WebSocket } from "ws";

const PING_EVERY_MS = 2_000;
const UNREAD_MESSAGES = 4;
const REFUSAL_BYTES = 64 * 1024;
const LAST_PING = "last";

export interface WireOptions {
  /**
   * The peer is hung up on after this much silence. Set it only for a peer that pings too: one that has stopped reading
   * because it is busy answers no ping.
   */
  readonly patienceMs?: number;
  readonly pingEveryMs?: number;
}

interface DialOptions extends WireOptions, ClientRequestArgs {
  readonly subprotocol?: string;
  readonly ca?: string;
  readonly handshakeTimeout?: number;
}

export interface UpgradeRefusal {
  readonly status: number;
  readonly retryAfter?: string;
  readonly body: string;
}

/** An open WebSocket on which a slow reader slows the writer, and a peer that has vanished is noticed. */
export class Wire {
  /** Aborts once the connection has gone. Messages that had arrived can still be read. */
  readonly closed: AbortSignal;
  readonly #socket: WebSocket;
  readonly #messages: AsyncIterator<unknown[]>;

  /** `ws` is loaded only here, since most commands never need it. */
  static async dial(url: URL, { subprotocol, signal, ...options }: DialOptions): Promise<Wire | UpgradeRefusal> {
    const { WebSocket } = await import("ws");
    const socket = new WebSocket(url, subprotocol ?? [], options);
    const hangUp = (): void => socket.terminate();
    signal?.addEventListener("abort", hangUp);
    socket.once("close", () => signal?.removeEventListener("abort", hangUp));
    return new Promise((resolve, reject) => {
      socket.on("error", reject);
      socket.on("open", () => resolve(new Wire(socket, options)));
      socket.on("unexpected-response", (_, response) => refusalIn(response).then(resolve, reject).finally(hangUp));
      if (signal?.aborted) hangUp();
    });
  }

  constructor(socket: WebSocket, options: WireOptions) {
    const closing = new AbortController();
    this.closed = closing.signal;
    this.#socket = socket;
    this.#messages = on(socket, "message", { close: ["close"], highWaterMark: UNREAD_MESSAGES });
    const heartbeat = startHeartbeat(socket, options);
    // Every error is followed by a close.
    socket.on("error", () => {});
    socket.once("close", (_, reason) => {
      clearInterval(heartbeat);
      closing.abort(new Error(`${reason}` || "the connection was lost"));
    });
  }

  /** Whether there is any use in sending. */
  get isOpen(): boolean {
    return this.#socket.readyState === this.#socket.OPEN;
  }

  /** The next message, or undefined once there will be no more. */
  async receive(): Promise<string | Buffer | undefined> {
    const next = await this.#messages.next().catch(() => undefined);
    if (!next || next.done) return undefined;
    const [data, isBinary] = next.value as [Buffer, boolean];
    return isBinary ? data : data.toString();
  }

  /** Resolves once the system has taken the message, or the connection has gone. */
  send(message: string | Uint8Array): Promise<void> {
    return new Promise((resolve) => this.#socket.send(message, () => resolve()));
  }

  /** Drops every message from here on, so that they cannot keep a close from being seen. */
  ignoreRest(): void {
    void this.#messages.return?.();
    this.#socket.resume();
  }

  /** Sends a last message, and closes once the peer has read it, however long that takes. */
  finish(message: string): void {
    const socket = this.#socket;
    this.ignoreRest();
    socket.on("pong", (data) => `${data}` === LAST_PING && socket.close(1000));
    void this.send(message);
    socket.ping(LAST_PING);
  }

  hangUp(): void {
    this.#socket.terminate();
  }
}

/** Pings also keep proxies from taking silence for death, and their failure shows a peer that left behind unread data. */
function startHeartbeat(socket: WebSocket, { patienceMs, pingEveryMs = PING_EVERY_MS }: WireOptions): NodeJS.Timeout {
  // Silence is counted in heartbeats, so that a stall of this process is not blamed on the peer.
  let silentMs = 0;
  for (const sign of ["message", "ping", "pong"]) socket.on(sign, () => (silentMs = 0));
  return setInterval(() => {
    silentMs = socket.isPaused ? 0 : silentMs + pingEveryMs;
    if (silentMs > (patienceMs ?? Infinity)) socket.terminate();
    // Any other peer may have closed already, and would answer with a reset that drops what we have yet to read.
    else if (patienceMs !== undefined || !socket.isPaused) socket.ping();
  }, pingEveryMs).unref();
}

async function refusalIn(response: IncomingMessage): Promise<UpgradeRefusal> {
  let body = "";
  for await (const text of response.setEncoding("utf8")) {
    body += text;
    if (body.length > REFUSAL_BYTES) break;
  }
  return { status: response.statusCode ?? 0, retryAfter: response.headers["retry-after"], body };
}
