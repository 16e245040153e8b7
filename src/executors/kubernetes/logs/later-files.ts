import type { Place } from "./cursor.ts";
import type { OpenStream } from "./open-stream.ts";
import { DISORDER_US, nowUs, ROTATION_US } from "./rotation.ts";
import type { Sample } from "./stream.ts";

/** Each costs a stream, and keeps a file on its node's disk. */
const MOST_FILES = 16;
/** More than a runtime puts in one entry of a log. */
const FIRST_LINE_BYTES = 17 * 1024;

export interface LaterFile {
  readonly firstUs: number;
  readonly firstLine: Buffer | undefined;
  /** No other file can have come between it and the one before. */
  readonly isNext: boolean;
  readonly stream: OpenStream;
}

export interface FileSource {
  sample(limitBytes: number): Promise<Sample>;
  /** Follows the latest file from its start. */
  open(): OpenStream;
}

/** The files that the kubelet has begun while the copy was behind. Each is opened while it is the latest, and read later. */
export class LaterFiles {
  readonly #files: LaterFile[] = [];
  /** A file that starts no later than this is being read, or waits to be. */
  #knownUs = 0;
  #lookedUs = nowUs();
  #isUnbroken = true;
  #looking: Promise<"empty" | "known" | undefined> | undefined;

  constructor(
    private readonly source: FileSource,
    private readonly place: Place,
  ) {}

  get waiting(): readonly LaterFile[] {
    return this.#files;
  }

  get lookedUs(): number {
    return this.#lookedUs;
  }

  /** Whether the file after the one that is being read is known, if there is one. */
  get knowsNext(): boolean {
    return this.#files[0]?.isNext ?? this.#isUnbroken;
  }

  /** A stream has brought a line of this time. */
  saw(atUs: number): void {
    this.#knownUs = Math.max(this.#knownUs, atUs);
  }

  /** Asks which file is the latest, and opens it if it is new. Undefined if the kubelet did not say. */
  look(): Promise<"empty" | "known" | undefined> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  take(): LaterFile | undefined {
    return this.#files.shift();
  }

  /** Closes those that the stream has moved on to by itself. */
  dropPassed(): void {
    const passedUs = this.place.cursor.atUs - DISORDER_US;
    while (this.#files[0] && this.#files[0].firstUs < passedUs) this.take()?.stream.close();
  }

  close(): void {
    for (const { stream } of this.#files.splice(0)) stream.close();
  }

  async #look(): Promise<"empty" | "known" | undefined> {
    const askedUs = nowUs();
    const { firstUs, firstLine, hasFailed } = await this.source.sample(FIRST_LINE_BYTES);
    if (hasFailed) return undefined;
    const { atUs } = this.place.cursor;
    this.#isUnbroken &&= nowUs() - Math.max(this.#lookedUs, atUs) < ROTATION_US;
    this.#lookedUs = askedUs;
    if (firstUs === undefined) return "empty";
    if (firstUs > Math.max(this.#knownUs, atUs - DISORDER_US)) {
      this.#isUnbroken &&= this.#files.length < MOST_FILES;
      if (this.#files.length >= MOST_FILES) return "known";
      this.#files.push({ firstUs, firstLine, isNext: this.#isUnbroken, stream: this.source.open() });
      this.#knownUs = firstUs;
    }
    this.#isUnbroken = true;
    return "known";
  }
}
