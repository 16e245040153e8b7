import type { CopyEnd } from "./copy-end.ts";
import type { Place } from "./cursor.ts";
import type { LaterFile, LaterFiles } from "./later-files.ts";
import { DISORDER_US, ROTATION_US } from "./rotation.ts";

/**
 * Works out where a stream that follows has crossed into a later file. To cross into the next one is right. To cross
 * into any other is a jump, which shows as a pause in the lines' timestamps, or by a file's first line in the latest line.
 */
export class Crossings {
  /** The stream was seen at the end of its file while that was the latest, so it is not stranded. */
  hearsOfRotations = false;
  /** Up to this offset the stream was not late, and so had not jumped. */
  #timelyUpTo = 0;

  constructor(
    readonly later: LaterFiles,
    private readonly place: Place,
    private readonly end: CopyEnd,
  ) {}

  /** The stream's batch has been added to the copy. */
  noteBatch(): void {
    if (!this.place.isLate) this.#timelyUpTo = this.end.size;
    this.later.dropBefore(this.place.cursor.atUs - DISORDER_US);
  }

  /** Whether a line of this time, which is about to be added, needs `examine`. */
  mayFollowJump(atUs: number): boolean {
    const { cursor } = this.place;
    const hasPaused = cursor.atUs > 0 && atUs - cursor.atUs >= ROTATION_US;
    return hasPaused && (this.#mayJump || this.later.waiting.length > 0);
  }

  /**
   * After a jump to a file that is known, the files in between can still be read. After one to a file that may not be,
   * the gap is marked, and the stream has to go on.
   */
  async examine(atUs: number): Promise<"noJump" | "knownFile" | "unknownFile"> {
    const hasLooked = atUs < this.later.lookedUs || (await this.later.look()) === "seen";
    this.followLine();
    const files = this.#filesAhead;
    const reached = files.findLast(({ firstUs }) => firstUs <= atUs);
    // Otherwise the line may be in a file that no look has found.
    const isSure = hasLooked && (files.find(({ firstUs }) => firstUs > atUs)?.isNext ?? true);
    if (!reached) {
      if (isSure || !this.#mayJump) return "noJump";
      this.end.markGap();
      return "unknownFile";
    }
    if (reached === files[0] && (!this.#mayJump || (isSure && reached.isNext))) return "noJump";
    // With no timestamp of its own, the file's first line came as the rest of the latest line.
    if (reached.firstUs !== atUs && !(isSure && this.#takeBackFirstLine(reached))) this.end.markGap();
    return "knownFile";
  }

  /** Moves the cursor into the next file if the latest line has gone on there. */
  followLine(): void {
    let isNext = true;
    for (const { firstUs, firstLine, isFirstAlone, ...file } of this.#filesAhead) {
      isNext &&= file.isNext;
      if (!firstLine) continue;
      const offset = isFirstAlone && this.end.find(firstLine);
      if (typeof offset !== "number" || !(isNext || offset <= this.#timelyUpTo)) return;
      this.place.cursor = { atUs: firstUs, offset };
      this.end.beginLineAt(offset);
      this.later.dropBefore(firstUs + 1);
      isNext = true;
    }
  }

  /** Whether the latest line may end with a jump, which no timestamp has shown. Call `followLine` first. */
  get isLineInDoubt(): boolean {
    return this.#filesAhead.some(
      ({ firstLine, isFirstAlone }) => firstLine !== undefined && isFirstAlone && this.end.find(firstLine) !== "absent",
    );
  }

  get #mayJump(): boolean {
    return this.place.isLate || !this.hearsOfRotations;
  }

  get #filesAhead(): LaterFile[] {
    return this.later.waiting.filter(({ firstUs }) => firstUs > this.place.cursor.atUs);
  }

  #takeBackFirstLine({ firstLine }: LaterFile): boolean {
    const offset = firstLine && this.end.find(firstLine);
    return typeof offset === "number" && this.end.takeBack(offset);
  }
}
