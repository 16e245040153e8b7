import type { Socket } from "node:net";
import type { FastifyReply } from "fastify";
import { MusterError } from "../../model/errors.ts";
import type { Release } from "../../runtime/allowance.ts";

/** For each connection, what to call when it closes. Node tells only the first of the responses that wait on one. */
const onClose = new WeakMap<Socket, Set<() => void>>();

/** What one request holds of the server's allowances. A client that hangs up frees nothing that its handler still uses. */
export class Holdings {
  readonly #closed = new AbortController();
  readonly #untilHandled: Release[] = [];
  readonly #untilClosed: Release[] = [];
  #isHandling = false;

  constructor(
    readonly user: string,
    { raw, request: { socket } }: FastifyReply,
  ) {
    const callbacks = callbacksOf(socket);
    const close = (): void => {
      callbacks.delete(close);
      this.#closed.abort(GONE);
      this.#release();
    };
    callbacks.add(close);
    raw.once("close", close);
    if (socket.destroyed) close();
  }

  /** Aborts when the response is over, or its reader has gone. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  keepUntilHandled(release: Release): void {
    this.#untilHandled.push(release);
  }

  keepUntilClosed(release: Release): void {
    this.#untilClosed.push(release);
    this.#release();
  }

  async handle<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#isHandling = true;
    try {
      return await work();
    } finally {
      this.#isHandling = false;
      for (const release of this.#untilHandled.splice(0)) release();
      this.#release();
    }
  }

  #release(): void {
    if (this.closed.aborted && !this.#isHandling) for (const release of this.#untilClosed.splice(0)) release();
  }
}

/** Every response closes, and making an error for each would cost more than the rest of this. */
const GONE = new MusterError("Unavailable", "the client has gone");

function callbacksOf(socket: Socket): Set<() => void> {
  const known = onClose.get(socket);
  if (known) return known;
  const callbacks = new Set<() => void>();
  onClose.set(socket, callbacks);
  socket.once("close", () => {
    for (const callback of callbacks) callback();
  });
  return callbacks;
}
