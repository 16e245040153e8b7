import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../model/errors.ts";
import type { GapCause } from "../../model/log-gaps.ts";
import { makeFolder, type Segment, type SegmentSeries, segmentAt, segmentsOf, sizeOf } from "./layout.ts";

/** The least space that a file takes on a disk. */
const BLOCK_BYTES = 4096;

export interface WrittenSegment extends Segment {
  end: number;
}

/**
 * Appends to a series of segments, and notes its gaps in it. It never throws: a full disk costs output, not the task.
 */
export class SegmentWriter {
  #segments: WrittenSegment[] = [];
  #file: number | undefined;
  #end = 0;
  /** The gap that is just before `end`, if there is one. */
  #gap: Segment["gap"];
  #lostBytes = 0;
  #fault = "";

  /** No segment reaches across a multiple of `segmentBytes`. */
  constructor(
    private readonly series: SegmentSeries,
    private readonly segmentBytes: number,
  ) {}

  /** The offset of the next byte. */
  get end(): number {
    return this.#end;
  }

  /** What the disk did not take, in words. */
  get loss(): string | undefined {
    return this.#lostBytes > 0 ? `${this.#lostBytes} bytes of output could not be saved: ${this.#fault}` : undefined;
  }

  get diskBytes(): number {
    return this.#segments.reduce((sum, { start, end }) => sum + Math.max(end - start, BLOCK_BYTES), 0);
  }

  /** Goes on after what an earlier process wrote. */
  resume(): void {
    this.#segments = segmentsOf(this.series).map((each) => ({ ...each, end: each.start + (sizeOf(each) ?? 0) }));
    const last = this.#segments.at(-1);
    this.#end = last?.end ?? 0;
    this.#gap = last?.start === this.#end ? last.gap : undefined;
  }

  /** Leaves out the output up to this offset, which another series may have. */
  moveTo(offset: number): void {
    if (offset === this.#end) return;
    this.close();
    this.#end = offset;
    this.#gap = undefined;
  }

  /** `beforeSegment` may free space for a segment that is about to start at that offset. */
  write(data: Uint8Array, beforeSegment?: (start: number) => void): void {
    let done = 0;
    try {
      while (done < data.length) {
        const freeBytes = this.segmentBytes - (this.#end % this.segmentBytes);
        if (this.#file === undefined) beforeSegment?.(this.#end);
        this.#file ??= this.#open();
        const written = writeSync(this.#file, data, done, Math.min(freeBytes, data.length - done));
        done += written;
        this.#end += written;
        this.#gap = undefined;
        const last = this.#segments.at(-1);
        if (last) last.end = this.#end;
        if (written === freeBytes) this.close();
      }
    } catch (error) {
      this.#lostBytes += data.length - done;
      this.#fault = messageOf(error);
      this.skip(data.length - done, "notSaved");
    }
  }

  /** Notes a gap by the name of an empty segment, which even a full disk usually has space for. */
  skip(bytes: number, cause: GapCause): void {
    this.close();
    const from = this.#gap?.cause === cause ? this.#gap.from : this.#end;
    this.drop(({ start, end, gap }) => start === this.#end && end === start && (gap?.cause ?? cause) === cause);
    this.#gap = { from, cause };
    this.#end += bytes;
    try {
      closeSync(this.#open());
    } catch (error) {
      this.#fault ||= messageOf(error);
    }
  }

  drop(isSpent: (segment: WrittenSegment) => boolean): void {
    const last = this.#segments.at(-1);
    if (last && isSpent(last)) this.close();
    this.#segments = this.#segments.filter((segment) => !(isSpent(segment) && remove(segment)));
  }

  /** Closes the file. A later write opens it again. */
  close(): void {
    const file = this.#file;
    this.#file = undefined;
    try {
      if (file !== undefined) closeSync(file);
    } catch (error) {
      this.#fault = messageOf(error);
    }
  }

  #open(): number {
    const last = this.#segments.at(-1);
    const end = this.#end;
    const goesOn = last?.end === end && (last.start === end || end % this.segmentBytes !== 0);
    const segment = goesOn ? last : { ...segmentAt(this.series, end, this.#gap), end };
    makeFolder(dirname(segment.path));
    const file = openSync(segment.path, goesOn ? "a" : "w", 0o600);
    if (!goesOn) this.#segments.push(segment);
    return file;
  }
}

/** A segment that cannot be removed now is tried again with the next. */
function remove({ path }: Segment): boolean {
  try {
    rmSync(path, { force: true });
    return true;
  } catch {
    return false;
  }
}
