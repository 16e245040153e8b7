import { randomUUID } from "node:crypto";

/** The output of a command that ends it with a mark, and then waits for its input to close. */
export class MarkedOutput {
  readonly mark = randomUUID();
  #held = Buffer.alloc(0);
  #noteMark = (): void => {};
  readonly #isMarked = new Promise<void>((resolve) => {
    this.#noteMark = resolve;
  });

  /** The last bytes are held back, since they may be the mark or a part of it. */
  withoutMark(data: Uint8Array): Buffer {
    const all = Buffer.concat([this.#held, data]);
    this.#held = all.subarray(-this.mark.length);
    if (`${this.#held}` === this.mark) this.#noteMark();
    return all.subarray(0, all.length - this.#held.length);
  }

  /** The command's input. */
  async *nothingUntilMark(): AsyncGenerator<Uint8Array> {
    await this.#isMarked;
    yield* [];
  }
}
