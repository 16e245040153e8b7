/** An end counts for less by a factor of e after this long. */
const MEMORY_MS = 100;
/** A line is begun once the recent ends add up to this, which takes 25 tasks a second, and given up below one. */
const LEAST_TO_BEGIN = 3;

/** How fast an array's tasks are succeeding, and so how many should stand by. */
export class Pace {
  #ends = 0;
  #atMs = 0;

  /** When the pace will have become too slow for a line, unless more tasks end. */
  get slowAtMs(): number {
    return this.#atMs + Math.ceil(MEMORY_MS * Math.log(Math.max(this.#ends, 1)));
  }

  noteSuccess(nowMs: number): void {
    this.#ends = this.#recentEnds(nowMs) + 1;
    this.#atMs = nowMs;
  }

  isFast(nowMs: number): boolean {
    return this.#recentEnds(nowMs) >= LEAST_TO_BEGIN;
  }

  /** A line begins short, since a failure would soon recall it, and has its full length after two commits. */
  standbys(nowMs: number): number {
    return Math.floor(this.#recentEnds(nowMs) ** 2);
  }

  #recentEnds(nowMs: number): number {
    return this.#ends * Math.exp(-Math.max(nowMs - this.#atMs, 0) / MEMORY_MS);
  }
}
