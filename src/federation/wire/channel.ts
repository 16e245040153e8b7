/** One connection between two parties. A simulation hands in its own, which loses, repeats and reorders. */
export interface Channel {
  /** Over TLS, a value that only this connection's two ends share. */
  readonly binding?: string;
  /** At the end that dialled, whether an authority that this machine trusts has signed the other end's certificate. */
  readonly isCertified?: boolean;
  send(text: string): void;
  /**
   * Returns the next message. Rejects with the cause once the connection is closed and all its messages have been read.
   */
  receive(): Promise<string>;
  close(cause: string): void;
}

export type Dial = (url: string, signal: AbortSignal) => Promise<Channel>;

/** Queues the messages that have arrived on a channel and have not been read. */
export class Mailbox {
  readonly #messages: string[] = [];
  #reader: { resolve(text: string): void; reject(error: Error): void } | undefined;
  #closed: Error | undefined;

  get size(): number {
    return this.#messages.length;
  }

  put(text: string): void {
    if (this.#closed) return;
    if (this.#reader) this.#reader.resolve(text);
    else this.#messages.push(text);
    this.#reader = undefined;
  }

  take(): Promise<string> {
    const text = this.#messages.shift();
    if (text !== undefined) return Promise.resolve(text);
    if (this.#closed) return Promise.reject(this.#closed);
    return new Promise((resolve, reject) => {
      this.#reader = { resolve, reject };
    });
  }

  close(cause: string): void {
    this.#closed ??= new Error(cause);
    this.#reader?.reject(this.#closed);
    this.#reader = undefined;
  }
}
