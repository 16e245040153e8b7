import { MusterError, messageOf } from "../../model/errors.ts";
import { type Cancel, type Clock, sleep } from "../../runtime/clock.ts";
import type { TokenBucket } from "../../runtime/token-bucket.ts";
import type { Channel } from "./channel.ts";
import { decode, encode, type Message, MOST_MESSAGE_BYTES, type Question } from "./messages.ts";

const ANSWER_WITHIN_MS = 5000;
const PING_EVERY_MS = 10_000;
const MOST_SILENT_PINGS = 3;
/** Each message counts this much against a link's rate limit besides its size, so that small ones are bounded too. */
const MESSAGE_COST_BYTES = 8 * 1024;
const ENVELOPE_BYTES = 128;

export type Request = Extract<Message, { type: "request" }>;

/** The other side received a request and refused it, as opposed to not answering. */
export class Declined extends MusterError {}

interface Awaited {
  readonly resolve: (value: unknown) => void;
  readonly reject: (error: Error) => void;
  readonly cancel: Cancel;
}

/** Carries requests and answers both ways over one channel, and closes it on silence or a malformed message. */
export class Requests {
  readonly #awaited = new Map<number, Awaited>();
  readonly #closed = new AbortController();
  #lastId = 0;
  #silentPings = 0;
  #cancelPing: Cancel | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly clock: Clock,
    private readonly bucket: TokenBucket,
  ) {}

  /** This signal aborts, with the cause, when the connection is over. */
  get signal(): AbortSignal {
    return this.#closed.signal;
  }

  /** Serves the other side's requests. Resolves, with the cause, when the connection is over. */
  async run(serve: (request: Request) => Promise<unknown>): Promise<string> {
    this.#pingLater();
    try {
      for (;;) {
        const text = await this.channel.receive();
        this.#silentPings = 0;
        const waitMs = this.bucket.borrow(text.length + MESSAGE_COST_BYTES);
        if (waitMs > 0) await sleep(this.clock, waitMs, this.signal);
        this.signal.throwIfAborted();
        const message = decode(text);
        if (message.type === "request") void this.#answer(message, serve);
        if (message.type === "answer")
          this.#settle(
            message.id,
            message.value,
            message.error && new Declined(message.error.code, message.error.message),
          );
      }
    } catch (error) {
      this.close(messageOf(error));
      return this.signal.reason;
    }
  }

  ask(question: Question): Promise<unknown> {
    if (this.signal.aborted) return Promise.reject(new MusterError("Unavailable", this.signal.reason));
    // The other side would hang up on a message that is too large, and again on every new connection.
    if (Buffer.byteLength(JSON.stringify(question)) > MOST_MESSAGE_BYTES - ENVELOPE_BYTES)
      return Promise.reject(new Declined("TooLarge", `it is larger than ${MOST_MESSAGE_BYTES >> 20} MiB`));
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const late = (): void => this.#settle(id, undefined, new MusterError("Unavailable", "no answer came in time"));
      this.#awaited.set(id, { resolve, reject, cancel: this.clock.after(ANSWER_WITHIN_MS, late) });
      const [floor = id] = this.#awaited.keys();
      this.#send({ type: "request", id, floor, question });
    });
  }

  close(cause: string): void {
    if (this.signal.aborted) return;
    this.#closed.abort(cause);
    this.#cancelPing?.();
    this.channel.close(cause);
    for (const id of this.#awaited.keys()) this.#settle(id, undefined, new MusterError("Unavailable", cause));
  }

  async #answer(request: Request, serve: (request: Request) => Promise<unknown>): Promise<void> {
    const { id } = request;
    try {
      this.#send({ type: "answer", id, value: await serve(request) });
    } catch (error) {
      // The text of any error but a MusterError is kept from the other party.
      const { code, message } = error instanceof MusterError ? error : new MusterError("Internal", "its server failed");
      this.#send({ type: "answer", id, error: { code, message: message.slice(0, 1024) } });
    }
  }

  #settle(id: number, value: unknown, error: Error | undefined): void {
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    awaited?.cancel();
    if (error) awaited?.reject(error);
    else awaited?.resolve(value);
  }

  #pingLater(): void {
    this.#cancelPing = this.clock.after(PING_EVERY_MS, () => {
      if (++this.#silentPings > MOST_SILENT_PINGS) return this.close("it has gone silent");
      this.#send({ type: "ping" });
      this.#pingLater();
    });
  }

  #send(message: Message): void {
    if (!this.signal.aborted) this.channel.send(encode(message));
  }
}
