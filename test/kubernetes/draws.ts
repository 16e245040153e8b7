import { createHash } from "node:crypto";

/** Random choices that a seed repeats. */
export class Draws {
  #count = 0;

  constructor(private readonly seed: string) {}

  random(): number {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.#count++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  pick(...choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  maybe(chance: number, make) {
    return this.random() < chance ? make() : undefined;
  }

  oneOrTwo(make) {
    return Array.from({ length: this.pick(1, 1, 2) }, make);
  }
}
