/** A pass reads about this many classes in ten milliseconds. */
const USUAL_LOOKS = 5000;
/** So many classes can be passed over by their obstacles in the time that it takes to read one. */
const SKIPS_PER_LOOK = 50;

/** Counts the equivalence classes that a pass has looked at in vain, so that it can stop in a long search. */
export class Effort {
  looks = 0;
  /** How many queues have been asked whose turn it is. That cannot be stopped halfway. */
  queues = 0;
  #most = USUAL_LOOKS;

  get isSpent(): boolean {
    return this.looks >= this.#most;
  }

  noteSkipped(classes: number): void {
    this.looks += classes / SKIPS_PER_LOOK;
  }

  /**
   * Returns the looks of a pass that has ended. Changes before the next can undo what it found out, so if it was cut
   * short with nothing placed, the next may look twice as long.
   */
  settle(hasPlaced: boolean): number {
    const { looks, queues, isSpent } = this;
    this.#most = isSpent ? this.#most * (hasPlaced ? 1 : 2) : USUAL_LOOKS;
    this.looks = this.queues = 0;
    return looks + queues;
  }
}
