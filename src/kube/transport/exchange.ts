import { type ClientHttp2Stream, constants, type OutgoingHttpHeaders } from "node:http2";
import type { KubeError } from "../errors.ts";
import type { Call } from "./call.ts";
import type { Http2Connection } from "./connection.ts";

export interface ResponseHead {
  readonly status: number;
  readonly retryAfter: string | undefined;
}

/** One attempt at a request: a stream on a connection. It must be closed. */
export class Exchange {
  #stream: ClientHttp2Stream | undefined;
  #wake = (): void => {};
  #head: ResponseHead | undefined;
  #ended = false;
  #refused = false;

  /** The exchange takes over the slot that the caller acquired on the connection. */
  constructor(
    private readonly call: Call,
    private readonly connection: Http2Connection,
  ) {}

  /** Whether the server refused the stream, being full or closing. It then did nothing, so a retry is safe. */
  get refused(): boolean {
    return this.#refused || this.#stream?.rstCode === constants.NGHTTP2_REFUSED_STREAM;
  }

  get sent(): boolean {
    return this.#stream !== undefined;
  }

  async send(headers: OutgoingHttpHeaders, body: string | undefined): Promise<ResponseHead> {
    await this.call.step(this.connection.ready);
    const stream = this.connection.request(headers, body !== undefined);
    if (!stream) {
      this.#refused = true;
      throw this.#failure();
    }
    this.#stream = stream;
    const wake = (): void => this.#wake();
    stream.on("readable", wake).on("error", wake).on("close", wake);
    stream.on("response", (head) => {
      this.#head = { status: Number(head[":status"]), retryAfter: head["retry-after"] };
      wake();
    });
    stream.on("end", () => {
      // Node also ends a stream that was cut off.
      this.#ended = !stream.rstCode;
      wake();
    });
    if (body !== undefined) stream.end(body);
    while (!this.#head) await this.#progress();
    return this.#head;
  }

  /** Returns the part of the body that has arrived since the last read, or undefined at its proper end. */
  async read(): Promise<Buffer | undefined> {
    for (;;) {
      if (this.call.error) throw this.call.error;
      const chunk: Buffer | null | undefined = this.#stream?.read();
      if (chunk) return chunk;
      if (this.#ended) return undefined;
      await this.#progress();
    }
  }

  async text(): Promise<string> {
    const chunks: Buffer[] = [];
    for (let chunk = await this.read(); chunk; chunk = await this.read()) chunks.push(chunk);
    return Buffer.concat(chunks).toString();
  }

  close(): void {
    // Silence may be the connection's fault, and a ping would take longer to tell.
    if (this.sent && this.call.error?.reason === "DeadlineExceeded") this.connection.retire();
    this.connection.release(this.#ended ? undefined : this.#stream);
  }

  #progress(): Promise<void> {
    if (this.#stream?.destroyed) throw this.call.error ?? this.#failure();
    return this.call.step(
      new Promise<void>((resolve) => {
        this.#wake = resolve;
      }),
    );
  }

  #failure(): KubeError {
    return this.connection.failure(this.#stream?.errored ?? "the connection was closed");
  }
}
