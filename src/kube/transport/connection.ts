import { once } from "node:events";
import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  connect,
  constants,
  type OutgoingHttpHeaders,
} from "node:http2";
import type { TLSSocket } from "node:tls";
import type { Cancel, Clock } from "../../runtime/clock.ts";
import type { KubeCredentials, KubeIdentity } from "../credentials/credentials.ts";
import { type KubeError, localError, messageOf } from "../errors.ts";
import { dial } from "./dial.ts";

export interface Http2ConnectionOptions {
  readonly credentials: KubeCredentials;
  readonly clock: Clock;
  readonly connectTimeoutMs: number;
  readonly pingMs: number;
  /** How far the server may run ahead of the reader of one stream. */
  readonly windowBytes: number;
}

/** HTTP/2 advises every server to allow at least this many concurrent streams. */
const MOST_STREAMS = 100;
const CONNECTION_WINDOW_BYTES = 32 << 20;
/** Node refuses new streams past this much unread data. The windows bound that already. */
const SESSION_MEMORY_MB = 2048;

/**
 * Code that awaits a stream resumes inside Node's frame parser. Resetting a stream or ending a session from there
 * frees memory that the parser goes on to use, and the process crashes.
 */
function afterParsing(work: () => void): void {
  setImmediate(work);
}

/** One HTTP/2 connection, which ends itself when the server stops answering. */
export class Http2Connection {
  /** Resolves once the connection is open, or rejects with a KubeError. */
  readonly ready: Promise<void>;
  readonly #ended = new AbortController();
  #session: ClientHttp2Session | undefined;
  #cancelTimer: Cancel;
  #mostStreams = MOST_STREAMS;
  #users = 0;
  #retired = false;

  constructor(
    private readonly options: Http2ConnectionOptions,
    readonly identity: KubeIdentity,
    private readonly onEnd: () => void,
  ) {
    const { clock, connectTimeoutMs } = options;
    this.#cancelTimer = clock.after(connectTimeoutMs, () => this.end(`no answer in ${connectTimeoutMs / 1000} s`));
    this.ready = this.#open().catch((error) => {
      this.end(messageOf(error));
      throw this.failure(error);
    });
  }

  /** Takes a slot for one stream. Returns false if the connection is full or retired. */
  acquire(): boolean {
    if (this.#retired || this.#users >= this.#mostStreams) return false;
    this.#users++;
    return true;
  }

  /** Gives a slot back, and resets its stream if that is unfinished. */
  release(unfinished: ClientHttp2Stream | undefined): void {
    if (unfinished) {
      afterParsing(() => {
        unfinished.close(constants.NGHTTP2_CANCEL);
        unfinished.destroy();
        this.release(undefined);
      });
    } else if (--this.#users === 0 && this.#retired) {
      this.end("the connection was closed");
    }
  }

  /** Opens a stream. Returns undefined if the connection has begun to close since the slot was acquired. */
  request(headers: OutgoingHttpHeaders, hasBody: boolean): ClientHttp2Stream | undefined {
    const session = this.#session;
    if (session && !session.closed && !session.destroyed) return session.request(headers, { endStream: !hasBody });
    this.retire();
    return undefined;
  }

  /** Makes the connection refuse new streams, and close after those that it has. */
  retire(): void {
    this.#retired = true;
    if (this.#users === 0) this.end("the connection was closed");
  }

  end(why: string): void {
    if (this.#ended.signal.aborted) return;
    this.#retired = true;
    this.#cancelTimer();
    const session = this.#session;
    this.#session = undefined;
    afterParsing(() => session?.destroy(new Error(why)));
    this.#ended.abort(why);
    this.onEnd();
  }

  /** Returns the error to report for a failure of this connection or of a stream on it. */
  failure(error: unknown): KubeError {
    const { server, proxy } = this.options.credentials;
    const route = proxy ? `${server.origin} through the proxy ${proxy.origin}` : server.origin;
    return localError("Unreachable", `cannot reach ${route}: ${this.#ended.signal.reason ?? messageOf(error)}`);
  }

  async #open(): Promise<void> {
    const { credentials, windowBytes } = this.options;
    const { signal } = this.#ended;
    const socket = await dial(credentials, this.identity, signal);
    signal.throwIfAborted();
    const session = connect(credentials.server.origin, {
      createConnection: () => socket,
      settings: { initialWindowSize: windowBytes, enablePush: false },
      maxSessionMemory: SESSION_MEMORY_MB,
    });
    this.#session = session;
    session.on("error", (error) => this.end(messageOf(error)));
    session.on("close", () => this.end("the connection was closed"));
    session.on("goaway", () => {
      this.#retired = true;
    });
    session.on("remoteSettings", ({ maxConcurrentStreams }) => {
      this.#mostStreams = Math.min(maxConcurrentStreams || MOST_STREAMS, MOST_STREAMS);
    });
    await once(session, "remoteSettings", { signal });
    signal.throwIfAborted();
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    this.#cancelTimer();
    this.#checkLater(session, socket, false);
  }

  /** Pings after one silent period and gives up after a second. Any byte counts: a reply may be behind much data. */
  #checkLater(session: ClientHttp2Session, socket: TLSSocket, pinged: boolean): void {
    const { clock, pingMs } = this.options;
    const bytesRead = socket.bytesRead;
    const check = (): void => {
      // Node sends no ping after a GOAWAY.
      if (session.closed || session.destroyed) return;
      const silent = socket.bytesRead === bytesRead;
      if (silent && pinged) {
        this.end(`no answer to a ping in ${pingMs / 1000} s`);
        return;
      }
      if (silent) session.ping(() => {});
      this.#checkLater(session, socket, silent);
    };
    // Pending input is read first, so that a stall of this process is not blamed on the server.
    this.#cancelTimer = clock.after(pingMs, () => {
      this.#cancelTimer = clock.after(0, check);
    });
  }
}
