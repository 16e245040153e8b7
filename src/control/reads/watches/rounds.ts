import { type Clock, sleep } from "../../../runtime/clock.ts";
import type { Committer } from "../../../store/committer.ts";

/**
 * To wake a watch costs a write to its socket, whether that carries one event or a hundred. So a round wakes at most so
 * many, and is followed by a rest that grows with them. The more watches there are, the more each write carries.
 */
const WATCHES_TO_A_ROUND = 25;
const REST_MS = { least: 20, perWatch: 1.6 };

/** Wakes the watches that have news, in the order in which they got it, once that news is stored. */
export class Rounds {
  readonly #due = new Set<() => void>();
  #isGoing = false;

  constructor(
    private readonly committer: Committer,
    private readonly clock: Clock,
  ) {}

  add(wake: () => void): void {
    this.#due.add(wake);
    if (!this.#isGoing) void this.#go();
  }

  delete(wake: () => void): void {
    this.#due.delete(wake);
  }

  async #go(): Promise<void> {
    this.#isGoing = true;
    const { committer, clock } = this;
    while (this.#due.size > 0) {
      // This is what makes changes that are written behind go to the store early: once a round, and not at each event.
      if (committer.storedEventId < committer.nextEventId - 1) {
        await new Promise<void>((resolve) => committer.afterCommit(resolve));
      }
      const round = [...this.#due].slice(0, WATCHES_TO_A_ROUND);
      for (const wake of round) if (this.#due.delete(wake)) wake();
      await sleep(clock, Math.max(REST_MS.least, round.length * REST_MS.perWatch));
    }
    this.#isGoing = false;
  }
}
