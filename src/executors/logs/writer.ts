import type { GapCause } from "../../model/log-gaps.ts";
import type { TaskRef } from "../contract.ts";
import type { HeldOutput } from "./held-output.ts";
import { logSeries } from "./layout.ts";
import { SegmentWriter } from "./segment-writer.ts";

const QUARTERS = 4;

/** Writes one log. Past the cap it keeps the first quarter and the latest three. It never throws. */
export class LogWriter {
  readonly #segments: SegmentWriter;
  readonly #quarterBytes: number;

  /** With `holding`, what the cap may drop is also kept for as long as the task's job has an attached reader. */
  constructor(
    stem: string,
    maxBytes: number,
    private readonly holding?: { readonly held: HeldOutput; readonly task: TaskRef },
  ) {
    this.#quarterBytes = Math.floor(maxBytes / QUARTERS);
    this.#segments = new SegmentWriter(logSeries(stem), this.#quarterBytes);
  }

  /** The offset of the next byte. */
  get size(): number {
    return this.#segments.end;
  }

  /** What the disk did not take, in words. */
  get loss(): string | undefined {
    return this.#segments.loss;
  }

  /** Goes on after what an earlier process wrote. */
  resume(): void {
    this.#segments.resume();
  }

  write(data: Uint8Array): void {
    const safeBytes = Math.max(this.#quarterBytes - this.size, 0);
    // The output is held first, so that a reader who finds it dropped from the log finds it among the held output.
    if (safeBytes < data.length)
      this.holding?.held.keep(this.holding.task, this.size + safeBytes, data.subarray(safeBytes));
    this.#segments.write(data, this.#dropOldSegments);
  }

  /** Notes output that never came. */
  skip(bytes: number, cause: GapCause): void {
    if (this.size >= this.#quarterBytes) this.holding?.held.skip(this.holding.task, this.size, bytes, cause);
    this.#segments.skip(bytes, cause);
  }

  /** Closes the log's file. A later write opens it again. */
  close(): void {
    this.#segments.close();
  }

  readonly #dropOldSegments = (offset: number): void => {
    const quarter = this.#quarterBytes;
    const keptFrom = offset - (offset % quarter) - (QUARTERS - 2) * quarter;
    this.#segments.drop(({ start, end }) => start >= quarter && end <= keptFrom);
  };
}
