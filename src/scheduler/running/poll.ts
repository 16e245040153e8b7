/** Weighted votes for how long a task runs. A survey holds one poll for each job, so a poll allocates nothing. */
export class Poll {
  readonly #lengthsMs: Float64Array;
  readonly #says: Float64Array;
  #count = 0;

  constructor(mostVotes: number) {
    this.#lengthsMs = new Float64Array(mostVotes);
    this.#says = new Float64Array(mostVotes);
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  clear(): void {
    this.#count = 0;
  }

  vote(lengthMs: number, say: number): void {
    this.#lengthsMs[this.#count] = lengthMs;
    this.#says[this.#count++] = say;
  }

  /** Sums the says of the votes for this length or less. */
  sayUpTo(mostMs: number): number {
    let sum = 0;
    for (let at = 0; at < this.#count; at++) {
      if ((this.#lengthsMs[at] as number) <= mostMs) sum += this.#says[at] as number;
    }
    return sum;
  }

  meanMs(): number {
    let sum = 0;
    for (let at = 0; at < this.#count; at++) sum += (this.#lengthsMs[at] as number) * (this.#says[at] as number);
    return sum / this.sayUpTo(Infinity);
  }

  /** Each vote that lies between the bounds so far moves one of them, which is quicker than sorting. */
  medianMs(): number {
    const half = this.sayUpTo(Infinity) / 2;
    let tooShortMs = -Infinity;
    let enoughMs = Infinity;
    for (let at = 0; at < this.#count; at++) {
      const ms = this.#lengthsMs[at] as number;
      if (ms <= tooShortMs || ms >= enoughMs) continue;
      if (this.sayUpTo(ms) >= half) enoughMs = ms;
      else tooShortMs = ms;
    }
    return enoughMs;
  }
}
