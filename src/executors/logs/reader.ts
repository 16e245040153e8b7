import { open } from "node:fs/promises";
import { ignoreMissing } from "../../runtime/system-error.ts";
import type { Output } from "../contract.ts";
import { type Segment, type SegmentSeries, segmentsOf, sizeOf } from "./layout.ts";

const CHUNK_BYTES = 64 * 1024;
const NOTHING = new Uint8Array();

/**
 * Reads a log that may be growing, and losing segments, meanwhile. It has no file open between two pieces, so a reader
 * that stalls keeps no dropped segment on the disk.
 */
export class LogReader {
  #offset = 0;

  /** Each byte comes from the first of the series that has it. */
  constructor(private readonly allSeries: readonly SegmentSeries[]) {}

  get offset(): number {
    return this.#offset;
  }

  /**
   * Reads from where the last call stopped, through all that was written before this one. Each gap is an empty piece. A
   * gap at the very end may still grow, so only the last call tells of it.
   */
  async *readOn({ isLast }: { isLast: boolean }): AsyncGenerator<Output, void> {
    // Segments are listed before they are read, because a segment is whole once a later one exists.
    let allSeries = this.#list();
    const until = Math.max(...allSeries.map((series) => endOf(series.at(-1))));
    for (let isConfirmed = false; ; allSeries = this.#list()) {
      const from = this.#offset;
      for (const series of allSeries) {
        const segment = series.findLast(({ start }) => start <= this.#offset);
        if (segment) yield* this.#read(segment);
      }
      if (this.#offset >= until) return;
      // A listing can miss a file that is made during it, so a gap is believed only the second time.
      if (this.#offset > from || !isConfirmed) {
        isConfirmed = this.#offset === from;
        continue;
      }
      const [next, another] = allSeries
        .flatMap((series) => series.filter(({ start }) => start > from))
        .sort((a, b) => a.start - b.start);
      if (!next) return;
      const size = sizeOf(next);
      if (size === undefined) continue;
      if (size === 0 && !another && !isLast) return;
      const isDropped = !next.gap || from < next.gap.from;
      this.#offset = isDropped ? (next.gap?.from ?? next.start) : next.start;
      yield { offset: this.#offset, data: NOTHING, gap: isDropped ? "sizeCap" : next.gap.cause };
      isConfirmed = false;
    }
  }

  #list(): Segment[][] {
    return this.allSeries.map(segmentsOf);
  }

  async *#read(segment: Segment): AsyncGenerator<Output, void> {
    for (;;) {
      const offset = this.#offset;
      const length = Math.min(segment.start + (sizeOf(segment) ?? 0) - offset, CHUNK_BYTES);
      const file = length > 0 ? await open(segment.path).catch(ignoreMissing) : undefined;
      if (!file) return;
      const reading = file.read(Buffer.allocUnsafe(length), 0, length, offset - segment.start);
      const { buffer, bytesRead } = await reading.finally(() => file.close());
      if (bytesRead === 0) return;
      this.#offset += bytesRead;
      yield { offset, data: buffer.subarray(0, bytesRead) };
    }
  }
}

function endOf(segment: Segment | undefined): number {
  return segment ? segment.start + (sizeOf(segment) ?? 0) : 0;
}
