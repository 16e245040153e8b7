import { seeded } from "../../../src/simulator/random.ts";

/** The only source of randomness in a trial, so that a seed always gives the same run. */
export class Chance {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seeded(seed);
  }

  /** An empty list gives undefined. */
  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.#random() * items.length)];
  }

  oneIn(count: number): boolean {
    return this.#random() * count < 1;
  }
}
