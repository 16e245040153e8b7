import type { CopyPosition } from "./cursor.ts";
import type { OpenStream } from "./open-stream.ts";
import { DISORDER_US, nowUs, ROTATION_US } from "./rotation.ts";
import { isGone, type Sample } from "./stream.ts";

/** Each open file costs a stream, and stays on its node's disk. */
const MOST_OPEN_FILES = 16;
/** This is more than a runtime puts in one entry of a log. */
const FIRST_LINE_BYTES = 17 * 1024;

export interface LaterFile {
  /** The time of the file's first line. For a file that was found empty, it is the time of that look. */
  readonly firstUs: number;
  readonly firstLine: Buffer | undefined;
  /**
   * True if no second line came right after the first, so a stream may bring the first and then no timestamp of this
   * file.
   */
  readonly isFirstAlone: boolean;
  /** True if no other file can have come between this file and the one before. */
  readonly isNext: boolean;
  /**
   * The stream is absent if too many files were open. The file is then lost, but a stream that jumps to it can be
   * recognised.
   */
  readonly stream: OpenStream | undefined;
}

type Answer = "seen" | "gone" | "failed";

export interface FileSource {
  sample(limitBytes: number): Promise<Sample>;
  /** Follows the latest file from its start. */
  open(): OpenStream;
}

/** The files that the kubelet has begun while the copy was behind. Each is opened while it is the latest, and read later. */
export class LaterFiles {
  readonly #files: LaterFile[] = [];
  /** A file that starts no later than this time is being read, or waits to be. */
  #knownUs = 0;
  #lookedUs = nowUs();
  /** True if the last look found the latest file empty. */
  #wasEmpty = false;
  #looking: Promise<Answer> | undefined;

  constructor(
    private readonly source: FileSource,
    private readonly position: CopyPosition,
  ) {}

  get waiting(): readonly LaterFile[] {
    return this.#files;
  }

  get lookedUs(): number {
    return this.#lookedUs;
  }

  /** Whether no file is lost between the one that is being read and the next that can be, as of the last look. */
  get hasNext(): boolean {
    const [next] = this.#files;
    return !next || (next.isNext && next.stream !== undefined);
  }

  /** Notes that a stream has brought a line of this time. */
  saw(atUs: number): void {
    this.#knownUs = Math.max(this.#knownUs, atUs);
  }

  /** Asks which file is the latest, and opens it if it is new. */
  look(): Promise<Answer> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  /** Takes the next file that is open, and forgets those before it. */
  take(): LaterFile | undefined {
    const at = this.#files.findIndex(({ stream }) => stream);
    return this.#files.splice(0, at < 0 ? Infinity : at + 1)[at];
  }

  /** Closes the files that begin before this time, which the stream has moved on to by itself. */
  dropBefore(atUs: number): void {
    while (this.#files[0] && this.#files[0].firstUs < atUs) this.#files.shift()?.stream?.close();
  }

  close(): void {
    this.dropBefore(Infinity);
  }

  async #look(): Promise<Answer> {
    const requestedUs = nowUs();
    const { firstUs, secondUs = Infinity, firstLine, failure } = await this.source.sample(FIRST_LINE_BYTES);
    if (failure) return isGone(failure) ? "gone" : "failed";
    const { atUs } = this.position.cursor;
    const isNext = nowUs() - Math.max(this.#lookedUs, atUs) < ROTATION_US;
    // An empty file is opened too, since it may be filled and rotated before the next look.
    const isNew =
      firstUs === undefined ? !(this.#wasEmpty && isNext) : firstUs > Math.max(this.#knownUs, atUs - DISORDER_US);
    if (isNew) {
      const canOpen = this.#files.filter(({ stream }) => stream).length < MOST_OPEN_FILES;
      this.#files.push({
        firstUs: firstUs ?? requestedUs,
        firstLine,
        isFirstAlone: secondUs - (firstUs ?? 0) > DISORDER_US,
        isNext,
        stream: canOpen ? this.source.open() : undefined,
      });
    }
    this.saw(firstUs ?? 0);
    this.#wasEmpty = firstUs === undefined;
    this.#lookedUs = requestedUs;
    return "seen";
  }
}
