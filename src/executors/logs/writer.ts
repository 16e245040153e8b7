import type { GapCause } from "../../model/log-gaps.ts";
import type { TaskRef } from "../contract.ts";
import type { HeldOutput } from "./held-output.ts";
import { logRow } from "./layout.ts";
import { RowWriter } from "./row-writer.ts";

const QUARTERS = 4;

/** Writes one log. Past the cap it keeps the first quarter and the latest three. It never throws. */
export class LogWriter {
  readonly #row: RowWriter;
  readonly #quarterBytes: number;

  /** With `holding`, what the cap may drop is also kept for as long as the task's job has an attached reader. */
  constructor(
    stem: string,
    maxBytes: number,
    private readonly holding?: { readonly held: HeldOutput; readonly task: TaskRef },
  ) {
    this.#quarterBytes = Math.floor(maxBytes / QUARTERS);
    this.#row = new RowWriter(logRow(stem), this.#quarterBytes);
  }

  /** The offset of the next byte. */
  get size(): number {
    return this.#row.end;
  }

  /** What the disk did not take, in words. */
  get loss(): string | undefined {
    return this.#row.loss;
  }

  /** Goes on after what an earlier process wrote. */
  resume(): void {
    this.#row.resume();
  }

  write(data: Uint8Array): void {
    const safeBytes = Math.max(this.#quarterBytes - this.size, 0);
    // It is held first, so that a reader who finds it dropped from the log finds it there.
    if (safeBytes < data.length)
      this.holding?.held.keep(this.holding.task, this.size + safeBytes, data.subarray(safeBytes));
    this.#row.write(data, this.#makeRoom);
  }

  /** Notes output that never came. */
  skip(bytes: number, cause: GapCause): void {
    if (this.size >= this.#quarterBytes) this.holding?.held.skip(this.holding.task, this.size, bytes, cause);
    this.#row.skip(bytes, cause);
  }

  /** A later write opens the log again. */
  close(): void {
    this.#row.close();
  }

  readonly #makeRoom = (offset: number): void => {
    const quarter = this.#quarterBytes;
    const keptFrom = offset - (offset % quarter) - (QUARTERS - 2) * quarter;
    this.#row.drop(({ start, end }) => start >= quarter && end <= keptFrom);
  };
}
