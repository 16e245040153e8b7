import type { CopyEnd } from "./copy-end.ts";
import type { CopyPosition } from "./cursor.ts";
import type { LaterFile, LaterFiles } from "./later-files.ts";
import { DISORDER_US, ROTATION_US } from "./rotation.ts";

const NEWLINE = 0x0a;
/** A file's first line that is shorter than this, such as a blank one, may end the latest line by chance. */
const TELLING_BYTES = 8;

/**
 * Works out where a stream that follows has crossed into a later file. To cross into the next one is right. To cross
 * into any other is a jump, which shows as a pause in the lines' timestamps, or by a file's first line in the latest line.
 */
export class Crossings {
  /** True once the stream was seen at the end of its file while that was the latest, so it is not stranded. */
  hearsOfRotations = false;
  /** Up to this offset the stream was not late, and so had not jumped. */
  #timelyUpTo = 0;

  constructor(
    readonly later: LaterFiles,
    private readonly position: CopyPosition,
    private readonly end: CopyEnd,
  ) {}

  /** Whether the latest line may yet turn out to end in another file's first. A late stream can jump before any look. */
  get mayEndInJump(): boolean {
    return this.position.isLate || this.later.waiting.length > 0;
  }

  /** Called when a batch from the stream has been added to the copy. */
  noteBatch(): void {
    if (!this.position.isLate) this.#timelyUpTo = this.end.size;
    this.later.dropBefore(this.position.cursor.atUs - DISORDER_US);
  }

  /** Whether a line of this time, which is about to be added, needs `examine`. */
  mayFollowJump(atUs: number): boolean {
    const { cursor } = this.position;
    const hasPaused = cursor.atUs > 0 && atUs - cursor.atUs >= ROTATION_US;
    return hasPaused && (this.#mayJump || this.later.waiting.length > 0);
  }

  /**
   * After a jump to a file that is known, the files in between can still be read. After one to a file that may not be,
   * the gap is marked, and the stream has to go on.
   */
  async examine(atUs: number): Promise<"noJump" | "knownFile" | "unknownFile"> {
    const hasLooked = atUs < this.later.lookedUs || (await this.later.look()) === "seen";
    this.followLine(atUs);
    const files = this.#filesAhead;
    const reached = files.findLast(({ firstUs }) => firstUs <= atUs);
    // Unless this is true, the line may be in a file that no look has found.
    const isSure = hasLooked && (files.find(({ firstUs }) => firstUs > atUs)?.isNext ?? true);
    if (!reached) {
      if (isSure || !this.#mayJump) return "noJump";
      this.end.markGap();
      return "unknownFile";
    }
    if (reached === files[0] && (!this.#mayJump || (isSure && reached.isNext))) return "noJump";
    // With no timestamp of its own, the file's first line came as the rest of the latest line. With one, it may have
    // come before as well, since a stream that has skipped a file starts its new one again.
    const mayHaveSkipped = reached !== files.find(({ firstLine }) => firstLine) || !reached.isNext;
    const isWhole =
      reached.firstUs === atUs
        ? !(mayHaveSkipped && this.#mayBeInLine(reached))
        : isSure && this.#takeBackFirstLine(reached);
    if (!isWhole) this.end.markGap();
    return "knownFile";
  }

  /** Moves the cursor into the next file if the latest line has gone on there. See `#suspects` for `untilUs`. */
  followLine(untilUs: number): void {
    const suspects = this.#suspects(untilUs);
    const mayBeElsewhere = untilUs === Infinity && this.#mayJump;
    let isNext = true;
    for (const file of this.#filesAhead) {
      const { firstUs, firstLine } = file;
      isNext &&= file.isNext;
      if (!firstLine) continue;
      const mayFitByChance = mayBeElsewhere && firstLine.length < TELLING_BYTES && firstLine.at(-1) === NEWLINE;
      const offset = suspects.includes(file) && !mayFitByChance && this.end.find(firstLine);
      if (typeof offset !== "number" || !(isNext || offset <= this.#timelyUpTo)) return;
      this.position.cursor = { atUs: firstUs, offset };
      this.end.beginLineAt(offset);
      this.later.dropBefore(firstUs + 1);
      isNext = true;
    }
  }

  /** Whether the latest line may end with a jump, which no timestamp has shown. */
  isLineInDoubt(untilUs: number): boolean {
    return this.#suspects(untilUs).some((file) => this.#mayBeInLine(file));
  }

  /**
   * The files whose first line may be in the latest line. Many lines end alike, so one that is complete counts only if
   * the stream has brought all that it will from before `untilUs`, and no later file began before then.
   */
  #suspects(untilUs: number): LaterFile[] {
    const files = this.#filesAhead;
    const last = files.findLast(({ firstUs }) => firstUs <= untilUs);
    const isSuspect = (file: LaterFile): boolean =>
      file.firstLine?.at(-1) !== NEWLINE || (file === last && file.firstUs < untilUs);
    return files.filter((file) => file.isFirstAlone && isSuspect(file));
  }

  #mayBeInLine({ firstLine, isFirstAlone }: LaterFile): boolean {
    return firstLine !== undefined && isFirstAlone && this.end.find(firstLine) !== "absent";
  }

  get #mayJump(): boolean {
    return this.position.isLate || !this.hearsOfRotations;
  }

  get #filesAhead(): LaterFile[] {
    return this.later.waiting.filter(({ firstUs }) => firstUs > this.position.cursor.atUs);
  }

  #takeBackFirstLine({ firstLine }: LaterFile): boolean {
    const offset = firstLine && this.end.find(firstLine);
    return typeof offset === "number" && this.end.takeBack(offset);
  }
}
