import { UNKNOWN_GAP_BYTES } from "../../../model/log-gaps.ts";
import type { LogWriter } from "../../logs/writer.ts";
import type { Place } from "./cursor.ts";
import type { LaterFile, LaterFiles } from "./later-files.ts";
import { LatestLine } from "./latest-line.ts";
import { DISORDER_US, nowUs, ROTATION_US } from "./rotation.ts";
import type { Piece } from "./stream.ts";

/** The most that waits in memory for a later line to show where it belongs. */
const MOST_WAITING_BYTES = 4 * 1024 * 1024;
/** A stream that brings this much with no break that long may be holding the kubelet up. */
const RUSH = { bytes: 64 * 1024, breakUs: 500_000 };

export interface SpliceOptions {
  /** The stream before this one read the file with the cursor's line to its end. */
  readonly isDrained: boolean;
  readonly openedUs: number;
  /** It was opened for the file right after the one with the cursor's line. */
  readonly isNext: boolean;
  /** The time of the first line of the file that the stream was opened for. */
  readonly firstUs: number | undefined;
  /** Only for a stream that follows. */
  readonly later: LaterFiles | undefined;
}

/** Joins one stream from the kubelet to the copy: each byte once, and a gap wherever some may have been rotated away. */
export class Splice {
  /** It was seen at the end of its file while that was the latest, so it is not stranded. */
  hearsOfRotations = false;
  /** It has yet to reach the cursor's line. */
  #isSeeking: boolean;
  /** Lines from just before the cursor's time. If the cursor's line does not follow, they begin a later file. */
  #doubtful = new Waiting();
  /** How much of what comes next the copy has already. */
  #knownBytes: number;
  /** It may have skipped a file, and so may repeat one. */
  #mayRepeat = false;
  #hasBegun = false;
  /** What is yet to be written. */
  readonly #fresh = new Waiting();
  readonly #line = new LatestLine();
  #batches = 0;
  #isBusy = false;
  #arrivedUs = 0;
  #rushBytes = 0;
  /** Up to here the stream was not late, and so has skipped no file. */
  #timelyEnd = 0;

  constructor(
    private readonly writer: LogWriter,
    private readonly place: Place,
    private readonly options: SpliceOptions,
  ) {
    this.#isSeeking = place.cursor.atUs > 0;
    this.#knownBytes = this.#isSeeking ? 0 : writer.size;
  }

  get isSeeking(): boolean {
    return this.#isSeeking;
  }

  get batches(): number {
    return this.#batches;
  }

  /** It is in the middle of a batch. */
  get isBusy(): boolean {
    return this.#isBusy;
  }

  /** The size of the copy, with what is yet to be written. */
  get end(): number {
    return this.writer.size + this.#fresh.bytes;
  }

  get isRushing(): boolean {
    return this.#rushBytes > RUSH.bytes;
  }

  /** Says if the stream has jumped to a later file, so that the rest of it must be left. */
  async take(pieces: readonly Piece[]): Promise<"jumped" | undefined> {
    const { place } = this;
    const { later } = this.options;
    if (nowUs() - this.#arrivedUs > RUSH.breakUs) this.#rushBytes = 0;
    this.#arrivedUs = nowUs();
    this.#batches++;
    this.#isBusy = true;
    for (const { atUs, data } of pieces) {
      this.#rushBytes += data.length;
      if (atUs !== undefined && !this.#hasBegun) this.#begin(atUs);
      this.#isSeeking ||= this.#mayRepeat && atUs !== undefined && atUs < place.cursor.atUs - DISORDER_US;
      if (this.#isSeeking) {
        if (!this.#seek({ atUs, data })) continue;
      } else if (later && atUs !== undefined && this.#mayFollowJump(atUs, later)) {
        if (await this.#hasJumped(atUs, later)) return "jumped";
      }
      if (atUs !== undefined && atUs > place.cursor.atUs) {
        place.cursor = { atUs, offset: this.end - this.#knownBytes };
        place.isLate = this.#hasArrivedLate;
      }
      if (atUs !== undefined) this.#line.clear();
      this.#line.add(data);
      this.#add(data);
    }
    // The rest of a long line has no time of its own.
    place.isLate ||= this.isRushing && this.#hasArrivedLate;
    if (!place.isLate) this.#timelyEnd = this.end;
    later?.dropBefore(place.cursor.atUs - DISORDER_US);
    // After a jump, the latest line may turn out to end in a part of another.
    this.#flush(later?.waiting.length ? this.#line.bytes : 0);
    this.#isBusy = false;
    return undefined;
  }

  /** Moves the cursor into the next file if the latest line has gone on there. */
  followLine(): void {
    const { later } = this.options;
    let isNext = true;
    for (const file of this.#filesAhead) {
      isNext &&= file.isNext;
      if (!file.firstLine) continue;
      const fromEnd = file.isFirstAlone ? this.#line.find(file.firstLine) : "absent";
      if (typeof fromEnd !== "number") return;
      const offset = this.end - this.#knownBytes - fromEnd;
      if (offset > this.#timelyEnd && !isNext) return;
      this.place.cursor = { atUs: file.firstUs, offset };
      this.#line.cut(-fromEnd);
      later?.dropBefore(file.firstUs + 1);
      isNext = true;
    }
  }

  /** The stream has no more to bring, so no timestamp will show whether its latest line ends in a later file. */
  leave(): void {
    this.followLine();
    if (this.#filesAhead.some((file) => this.#mayHaveFirstLineOf(file))) this.markGap();
    this.#flush();
  }

  /** The kubelet has ended the stream. */
  finish(): void {
    const { place } = this;
    if (!this.#isSeeking) return;
    // The file with the cursor's line has been rotated away, and nothing later has been written.
    const end = this.end;
    this.#beginLaterFile(this.options.isDrained && (!place.isLate || this.#doubtful.bytes > 0));
    if (this.end > end) place.cursor = { ...place.cursor, isSpent: true };
  }

  markGap(): void {
    this.#flush();
    this.writer.skip(UNKNOWN_GAP_BYTES, "rotated");
    this.#knownBytes = 0;
    this.#line.clear();
  }

  #flush(keptBytes = 0): void {
    if (this.#fresh.bytes <= keptBytes) return;
    const bytes = this.#fresh.takeAll();
    this.writer.write(bytes.subarray(0, bytes.length - keptBytes));
    this.#fresh.add(bytes.subarray(bytes.length - keptBytes));
  }

  get #hasArrivedLate(): boolean {
    return this.#arrivedUs - Math.max(this.place.cursor.atUs, this.options.openedUs) >= ROTATION_US;
  }

  get #maySkip(): boolean {
    return this.place.isLate || !this.hearsOfRotations;
  }

  get #filesAhead(): LaterFile[] {
    return this.options.later?.waiting.filter(({ firstUs }) => firstUs > this.place.cursor.atUs) ?? [];
  }

  #begin(atUs: number): void {
    const { later, firstUs = atUs } = this.options;
    this.#hasBegun = true;
    later?.saw(atUs);
    // The file was rotated between the look that found it and the request that was to open it.
    if (atUs > firstUs) this.markGap();
  }

  /** Whether the piece is the cursor's line or comes after it. */
  #seek({ atUs, data }: Piece): boolean {
    const { cursor } = this.place;
    if (atUs === undefined || atUs < cursor.atUs) {
      const isNear = atUs === undefined ? this.#doubtful.bytes > 0 : atUs >= cursor.atUs - DISORDER_US;
      if (isNear && this.#doubtful.bytes < MOST_WAITING_BYTES) this.#doubtful.add(data);
      return false;
    }
    if (atUs === cursor.atUs) {
      this.#doubtful = new Waiting();
      this.#knownBytes = this.end - cursor.offset;
      this.place.cursor = { atUs, offset: cursor.offset };
    } else {
      this.#beginLaterFile(this.options.isDrained && atUs - cursor.atUs < ROTATION_US);
    }
    this.#isSeeking = false;
    return true;
  }

  #beginLaterFile(isJoined: boolean): void {
    if (!isJoined && !this.options.isNext && !this.place.cursor.isSpent) this.markGap();
    this.#add(this.#doubtful.takeAll());
  }

  #mayFollowJump(atUs: number, later: LaterFiles): boolean {
    const { cursor } = this.place;
    const hasPaused = cursor.atUs > 0 && atUs - cursor.atUs >= ROTATION_US;
    return hasPaused && atUs > this.options.openedUs && (this.#maySkip || later.waiting.length > 0);
  }

  async #hasJumped(atUs: number, later: LaterFiles): Promise<boolean> {
    const hasLooked = atUs < later.lookedUs || (await later.look()) === "seen";
    this.followLine();
    const files = this.#filesAhead;
    const reached = files.findLast(({ firstUs }) => firstUs <= atUs);
    // Otherwise the line may be in a file that no look has found.
    const isSure = hasLooked && (files.find(({ firstUs }) => firstUs > atUs)?.isNext ?? true);
    if (!reached) {
      if (isSure || !this.#maySkip) return false;
      this.markGap();
      this.#mayRepeat = true;
      return false;
    }
    if (reached === files[0] && (!this.#maySkip || (isSure && reached.isNext))) return false;
    // With no timestamp of its own, the file's first line came as the rest of the latest line.
    if (reached.firstUs !== atUs && !(isSure && this.#takeBack(reached))) this.markGap();
    return true;
  }

  #mayHaveFirstLineOf({ firstLine, isFirstAlone }: LaterFile): boolean {
    return firstLine !== undefined && isFirstAlone && this.#line.find(firstLine) !== "absent";
  }

  /** Removes the file's first line, which came as the rest of the latest line. False if it cannot. */
  #takeBack({ firstLine }: LaterFile): boolean {
    const fromEnd = firstLine && this.#line.find(firstLine);
    if (typeof fromEnd !== "number" || fromEnd > this.#fresh.bytes) return false;
    this.#fresh.add(this.#fresh.takeAll().subarray(0, -fromEnd));
    this.#line.cut(0, -fromEnd);
    return true;
  }

  #add(data: Buffer): void {
    const skipped = Math.min(this.#knownBytes, data.length);
    this.#knownBytes -= skipped;
    this.#fresh.add(skipped > 0 ? data.subarray(skipped) : data);
  }
}

class Waiting {
  bytes = 0;
  readonly #parts: Buffer[] = [];

  add(data: Buffer): void {
    if (data.length > 0) this.#parts.push(data);
    this.bytes += data.length;
  }

  takeAll(): Buffer {
    this.bytes = 0;
    return Buffer.concat(this.#parts.splice(0));
  }
}
