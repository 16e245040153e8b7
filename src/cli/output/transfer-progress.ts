import { showBytes } from "../../model/files.ts";
import { isTerminal, progressBar, showStatus } from "./terminal.ts";

const REDRAW_EVERY_MS = 100;

/** Shows on a terminal how many bytes have been moved, with a bar if the total is known. */
export class TransferProgress {
  #doing = "";
  #total: number | undefined;
  #done = 0;
  #drawnAtMs = 0;

  begin(doing: string, total?: number): void {
    [this.#doing, this.#total, this.#done, this.#drawnAtMs] = [doing, total, 0, 0];
  }

  add(bytes: number): void {
    this.#done += bytes;
    if (Date.now() - this.#drawnAtMs < REDRAW_EVERY_MS || !isTerminal(process.stderr)) return;
    this.#drawnAtMs = Date.now();
    const total = this.#total;
    const done = Math.min(this.#done, total ?? this.#done);
    const amount = total ? `${progressBar(done, total)} ${showBytes(done)} of ${showBytes(total)}` : showBytes(done);
    showStatus(`${this.#doing} ${amount}`);
  }

  /** Passes the bytes on, and counts them. */
  async *counting(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const piece of bytes) {
      this.add(piece.length);
      yield piece;
    }
  }

  end(): void {
    showStatus("");
  }
}
