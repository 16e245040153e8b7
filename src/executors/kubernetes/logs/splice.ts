import { UNKNOWN_GAP_BYTES } from "../../../model/log-gaps.ts";
import type { LogWriter } from "../../logs/writer.ts";
import type { Place } from "./cursor.ts";
import type { LaterFiles } from "./later-files.ts";
import { DISORDER_US, nowUs, ROTATION_US } from "./rotation.ts";
import type { Piece } from "./stream.ts";

/** The most that waits in memory for a later line to show where it belongs. */
const MOST_WAITING_BYTES = 4 * 1024 * 1024;

export interface SpliceOptions {
  /** The stream before this one read the file with the cursor's line to its end. */
  readonly isDrained: boolean;
  readonly openedUs: number;
  /** Only for a stream that follows. */
  readonly later: LaterFiles | undefined;
}

/** Joins one stream from the kubelet to the copy: each byte once, and a gap wherever some may have been rotated away. */
export class Splice {
  /** It has yet to reach the cursor's line. */
  #isSeeking: boolean;
  /** Lines from just before the cursor's time. If the cursor's line does not follow, they begin a later file. */
  #doubtful = new Waiting();
  /** How much of what comes next the copy has already. */
  #knownBytes: number;
  /** It may have skipped a file, and so may repeat one. */
  #mayRepeat = false;
  #hasBegun = false;
  /** What is yet to be written, and how much of that is the latest line. */
  readonly #fresh = new Waiting();
  #lineBytes = 0;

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

  /** Says if the stream has jumped to a later file, so that the rest of it must be left. */
  async take(pieces: readonly Piece[]): Promise<"jumped" | undefined> {
    const { place } = this;
    const { later, openedUs } = this.options;
    const arrivedUs = nowUs();
    for (const { atUs, data } of pieces) {
      if (atUs !== undefined && !this.#hasBegun) later?.saw(atUs);
      this.#hasBegun ||= atUs !== undefined;
      this.#isSeeking ||= this.#mayRepeat && atUs !== undefined && atUs < place.cursor.atUs - DISORDER_US;
      if (this.#isSeeking) {
        if (!this.#seek({ atUs, data })) continue;
      } else if (
        later &&
        atUs !== undefined &&
        this.#mayFollowJump(atUs, later) &&
        (await this.#hasJumped(atUs, later))
      ) {
        return "jumped";
      }
      if (atUs !== undefined && atUs > place.cursor.atUs) {
        place.cursor = { atUs, offset: this.#end - this.#knownBytes };
        place.isLate = arrivedUs - Math.max(atUs, openedUs) >= ROTATION_US;
      }
      if (atUs !== undefined) this.#lineBytes = 0;
      this.#add(data);
    }
    later?.dropPassed();
    // After a jump, the latest line may turn out to end in a part of another.
    this.flush(later?.waiting.length && this.#lineBytes < MOST_WAITING_BYTES ? this.#lineBytes : 0);
    return undefined;
  }

  /** The kubelet has ended the stream. */
  finish(): void {
    const { place } = this;
    if (!this.#isSeeking) return;
    // The file with the cursor's line has been rotated away, and nothing later has been written.
    const isJoined = this.options.isDrained && (!place.isLate || this.#doubtful.bytes > 0);
    this.#beginLaterFile(isJoined);
    place.cursor = { ...place.cursor, isSpent: true };
  }

  markGap(): void {
    this.flush();
    this.writer.skip(UNKNOWN_GAP_BYTES, "rotated");
    this.#knownBytes = 0;
  }

  flush(keptBytes = 0): void {
    if (this.#fresh.bytes <= keptBytes) return;
    const bytes = this.#fresh.takeAll();
    this.writer.write(bytes.subarray(0, bytes.length - keptBytes));
    this.#fresh.add(bytes.subarray(bytes.length - keptBytes));
  }

  get #end(): number {
    return this.writer.size + this.#fresh.bytes;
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
      this.#knownBytes = this.#end - cursor.offset;
      this.place.cursor = { atUs, offset: cursor.offset };
    } else {
      this.#beginLaterFile(this.options.isDrained && atUs - cursor.atUs < ROTATION_US);
    }
    this.#isSeeking = false;
    return true;
  }

  #beginLaterFile(isJoined: boolean): void {
    if (!isJoined && !this.place.cursor.isSpent) this.markGap();
    this.#add(this.#doubtful.takeAll());
  }

  #mayFollowJump(atUs: number, later: LaterFiles): boolean {
    const { cursor, isLate } = this.place;
    const hasPaused = cursor.atUs > 0 && atUs - cursor.atUs >= ROTATION_US;
    return hasPaused && atUs > this.options.openedUs && (isLate || later.waiting.length > 0);
  }

  async #hasJumped(atUs: number, later: LaterFiles): Promise<boolean> {
    const hasLooked = atUs < later.lookedUs || (await later.look()) !== undefined;
    later.dropPassed();
    const reached = later.waiting.findLast(({ firstUs }) => firstUs <= atUs);
    if (!reached) {
      if (hasLooked && later.knowsNext) return false;
      this.markGap();
      this.#mayRepeat = true;
      return false;
    }
    // If the old file ended in the middle of a line, the first line of the later one came as the rest of it.
    const { firstUs, firstLine } = reached;
    const bytes = this.#fresh.takeAll();
    const isJoined =
      firstLine && firstUs !== atUs && firstUs > this.place.cursor.atUs && firstLine.length < this.#lineBytes;
    const hasRest = isJoined && bytes.subarray(-firstLine.length).equals(firstLine);
    this.#fresh.add(hasRest ? bytes.subarray(0, -firstLine.length) : bytes);
    return true;
  }

  #add(data: Buffer): void {
    const skipped = Math.min(this.#knownBytes, data.length);
    this.#knownBytes -= skipped;
    this.#lineBytes += data.length - skipped;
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
