import type { LogWriter } from "../../logs/writer.ts";
import { ByteQueue } from "./byte-queue.ts";
import { CopyEnd } from "./copy-end.ts";
import { Crossings } from "./crossings.ts";
import type { CopyPosition } from "./cursor.ts";
import type { LaterFiles } from "./later-files.ts";
import { DISORDER_US, nowUs, ROTATION_US } from "./rotation.ts";
import type { Piece } from "./stream.ts";

const MOST_DOUBTFUL_BYTES = 4 * 1024 * 1024;
/** A stream is in a rush once it has brought `bytes` with no pause as long as `breakUs`. */
const RUSH = { bytes: 64 * 1024, breakUs: 500_000 };
/** The buffers on a stream's way hold more than this, so a shorter rush cannot have held the kubelet up. */
const BUFFERED_BYTES = 256 * 1024;

export interface SpliceOptions {
  /** True if the stream before this one read the file with the cursor's line to its end. */
  readonly isDrained: boolean;
  /** True if this stream was opened for the file right after the one with the cursor's line. */
  readonly isNext: boolean;
  /** The time of the first line of the file that the stream was opened for. */
  readonly firstUs: number | undefined;
  readonly openedUs: number;
  /** Only a stream that follows the log looks for later files. */
  readonly later: LaterFiles | undefined;
}

/** Joins one stream from the kubelet to the copy: each byte once, and a gap wherever some may have been rotated away. */
export class Splice {
  readonly end: CopyEnd;
  readonly crossings: Crossings | undefined;
  /** True until the stream reaches the cursor's line. */
  #isSeeking: boolean;
  /** Lines from just before the cursor's time. If the cursor's line does not follow, they begin a later file. */
  readonly #doubtful = new ByteQueue();
  /** True if the stream may have skipped a file, and so may repeat one. */
  #mayRepeat = false;
  #hasBegun = false;
  #batches = 0;
  #isBusy = false;
  #arrivedUs = 0;
  #rushBytes = 0;

  constructor(
    writer: LogWriter,
    private readonly position: CopyPosition,
    private readonly options: SpliceOptions,
  ) {
    this.end = new CopyEnd(writer);
    this.crossings = options.later && new Crossings(options.later, position, this.end);
    this.#isSeeking = position.cursor.atUs > 0;
    if (!this.#isSeeking) this.end.rewindTo(0);
  }

  get batches(): number {
    return this.#batches;
  }

  /** True while a batch is being added, or the stream has yet to reach the cursor's line. */
  get isBusy(): boolean {
    return this.#isBusy || this.#isSeeking;
  }

  get isRushing(): boolean {
    return this.#rushBytes > RUSH.bytes;
  }

  /**
   * Adds a batch to the copy. Returns "jumped" if the stream has jumped to a later file, so that the rest of it must be
   * left.
   */
  async take(pieces: readonly Piece[]): Promise<"jumped" | undefined> {
    const { position, end, crossings } = this;
    if (nowUs() - this.#arrivedUs > RUSH.breakUs) this.#rushBytes = 0;
    this.#arrivedUs = nowUs();
    this.#batches++;
    this.#isBusy = true;
    for (const { atUs, data } of pieces) {
      this.#rushBytes += data.length;
      if (atUs !== undefined && !this.#hasBegun) this.#begin(atUs);
      this.#isSeeking ||= this.#mayRepeat && atUs !== undefined && atUs < position.cursor.atUs - DISORDER_US;
      if (this.#isSeeking) {
        if (!this.#seek({ atUs, data })) continue;
      } else if (atUs !== undefined && atUs > this.options.openedUs && crossings?.mayFollowJump(atUs)) {
        const jump = await crossings.examine(atUs);
        if (jump === "knownFile") return "jumped";
        this.#mayRepeat ||= jump === "unknownFile";
      }
      if (atUs !== undefined && atUs > position.cursor.atUs) {
        position.cursor = { atUs, offset: end.position };
        position.isLate = this.#hasArrivedLate;
      }
      if (atUs !== undefined) end.beginLine();
      end.add(data);
    }
    // The rest of a long line has no time of its own.
    position.isLate ||= this.#rushBytes > BUFFERED_BYTES && this.#hasArrivedLate;
    crossings?.noteBatch();
    end.flush({ holdsLine: crossings?.mayEndInJump ?? false, isRushing: this.isRushing });
    this.#isBusy = false;
    return undefined;
  }

  /** Called when the kubelet has ended the stream. */
  finish(): void {
    const { position, end } = this;
    if (!this.#isSeeking) return;
    // The file with the cursor's line has been rotated away, and nothing later has been written.
    const { size } = end;
    this.#beginLaterFile(this.options.isDrained && (!position.isLate || this.#doubtful.size > 0));
    if (end.size > size) position.cursor = { ...position.cursor, isSpent: true };
  }

  /**
   * Takes no more from the stream. `isAtEnd` says that it reached the end of a file, as it has unless it failed or
   * jumped.
   */
  close({ isAtEnd }: { isAtEnd: boolean }): void {
    const untilUs = isAtEnd ? Infinity : 0;
    this.crossings?.followLine(untilUs);
    if (this.crossings?.isLineInDoubt(untilUs)) this.end.markGap();
    this.end.flush();
  }

  get #hasArrivedLate(): boolean {
    return this.#arrivedUs - Math.max(this.position.cursor.atUs, this.options.openedUs) >= ROTATION_US;
  }

  #begin(atUs: number): void {
    const { later, firstUs = atUs } = this.options;
    this.#hasBegun = true;
    later?.saw(atUs);
    // The file was rotated between the look that found it and the request that was to open it.
    if (atUs > firstUs) this.end.markGap();
  }

  /** Whether the piece is the cursor's line or comes after it. */
  #seek({ atUs, data }: Piece): boolean {
    const { cursor } = this.position;
    if (atUs === undefined || atUs < cursor.atUs) {
      const isNear = atUs === undefined ? this.#doubtful.size > 0 : atUs >= cursor.atUs - DISORDER_US;
      if (isNear && this.#doubtful.size < MOST_DOUBTFUL_BYTES) this.#doubtful.add(data);
      return false;
    }
    if (atUs === cursor.atUs) {
      this.#doubtful.clear();
      this.end.rewindTo(cursor.offset);
      this.position.cursor = { atUs, offset: cursor.offset };
    } else {
      this.#beginLaterFile(this.options.isDrained && atUs - cursor.atUs < ROTATION_US);
    }
    this.#isSeeking = false;
    return true;
  }

  #beginLaterFile(isJoined: boolean): void {
    if (!isJoined && !this.options.isNext && !this.position.cursor.isSpent) this.end.markGap();
    this.end.add(this.#doubtful.take());
  }
}
