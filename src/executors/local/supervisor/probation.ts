const ROUND_MS = 10;

/** Puts off, for 10 to 20 ms, work that a shorter task does not need. A timer for each task would cost as much. */
export class Probation {
  #newer: (() => void)[] = [];
  #older: (() => void)[] = [];

  add(work: () => void): void {
    if (this.#newer.length + this.#older.length === 0) setTimeout(this.#round, ROUND_MS);
    this.#newer.push(work);
  }

  readonly #round = (): void => {
    const due = this.#older;
    [this.#older, this.#newer] = [this.#newer, []];
    if (this.#older.length > 0) setTimeout(this.#round, ROUND_MS);
    for (const work of due) work();
  };
}
