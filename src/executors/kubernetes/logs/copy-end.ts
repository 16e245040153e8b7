import { UNKNOWN_GAP_BYTES } from "../../../model/log-gaps.ts";
import type { LogWriter } from "../../logs/writer.ts";
import { ByteQueue } from "./byte-queue.ts";

const KIB = 1024;
/**
 * How much of the latest line is remembered. A rush, which is a burst of output, needs all that can come between two
 * looks for a later file. Few logs have a rush.
 */
const REMEMBERED_BYTES = { inRush: 32 * 1024 * KIB, otherwise: 1024 * KIB };
const MOST_HELD_BYTES = 256 * KIB;

/**
 * The end of a copy, as one stream adds to it. It remembers the latest line, because a line that a rotation has cut goes
 * on with the first line of a later file, and only their bytes show where.
 */
export class CopyEnd {
  readonly #unwritten = new ByteQueue();
  readonly #line = new ByteQueue();
  #lineLacksStart = false;
  /** How many of the stream's next bytes the copy has already. */
  #knownBytes = 0;

  constructor(private readonly writer: LogWriter) {}

  /** The size of the copy, with what is yet to be written. */
  get size(): number {
    return this.writer.size + this.#unwritten.size;
  }

  get isHolding(): boolean {
    return this.#unwritten.size > 0;
  }

  /** Where in the copy the stream's next byte belongs. */
  get position(): number {
    return this.size - this.#knownBytes;
  }

  /** The stream is about to bring again what the copy has from this offset on. */
  rewindTo(offset: number): void {
    this.#knownBytes = this.size - offset;
  }

  beginLine(): void {
    this.#line.clear();
    this.#lineLacksStart = false;
  }

  add(data: Buffer): void {
    const skipped = Math.min(this.#knownBytes, data.length);
    this.#knownBytes -= skipped;
    this.#unwritten.add(skipped > 0 ? data.subarray(skipped) : data);
    this.#line.add(data);
  }

  /**
   * Writes what has been added. With `holdsLine`, the end of the latest line stays unwritten, so that it can be taken
   * back.
   */
  flush({ holdsLine = false, isRushing = false } = {}): void {
    const remembered = REMEMBERED_BYTES[isRushing ? "inRush" : "otherwise"];
    this.#lineLacksStart ||= this.#line.size > remembered;
    this.#line.trimTo(remembered);
    const written = this.#unwritten.size - (holdsLine ? Math.min(this.#line.size, MOST_HELD_BYTES) : 0);
    if (written <= 0) return;
    const bytes = this.#unwritten.take();
    this.writer.write(bytes.subarray(0, written));
    this.#unwritten.add(bytes.subarray(written));
  }

  markGap(): void {
    this.flush();
    this.writer.skip(UNKNOWN_GAP_BYTES, "rotated");
    this.#knownBytes = 0;
    this.beginLine();
  }

  /** The offset in the copy at which a file's first line goes on from the latest line, if it does. */
  find(firstLine: Buffer): number | "absent" | "unknown" {
    const line = this.#line.peek();
    const at = line.indexOf(firstLine, 1);
    if (at < 0) return this.#lineLacksStart ? "unknown" : "absent";
    return at === line.lastIndexOf(firstLine) ? this.position - line.length + at : "unknown";
  }

  /** Forgets the part of the latest line that is before this offset. */
  beginLineAt(offset: number): void {
    const rest = this.#line.take().subarray(offset - this.position);
    this.beginLine();
    this.#line.add(rest);
  }

  /** Removes the latest line from this offset on. Returns false if some of that has been written. */
  takeBack(offset: number): boolean {
    if (offset < this.writer.size) return false;
    const bytes = this.size - offset;
    for (const queue of [this.#unwritten, this.#line]) queue.add(queue.take().subarray(0, -bytes));
    return true;
  }
}
