import { Heap } from "./heap.ts";
import { order } from "./sorted.ts";

/** Ranks ids from 0 up by a key and then a second one. It is a heap in flat arrays, so a change of key is cheap. */
export class Ranking {
  readonly #ids: number[] = [];
  readonly #keys: number[] = [];
  readonly #ties: number[] = [];
  readonly #positions: number[] = [];

  /** Sets an id's keys. A new id must be the lowest that is not in use. */
  set(id: number, key: number, tie = 0): void {
    let position = this.#positions[id] ?? id;
    const { length } = this.#ids;
    for (let up = (position - 1) >> 1; position > 0 && this.#compare(up, key, tie) > 0; up = (position - 1) >> 1) {
      this.#move(up, position);
      position = up;
    }
    for (let down = 2 * position + 1; down < length; down = 2 * position + 1) {
      if (down + 1 < length && this.#compareAt(down + 1, down) < 0) down++;
      if (this.#compare(down, key, tie) >= 0) break;
      this.#move(down, position);
      position = down;
    }
    this.#put(position, id, key, tie);
  }

  /** Visits the ids that have a finite key in order, until `visit` returns true. */
  search(visit: (id: number) => boolean): void {
    const frontier = new Heap<number>((a, b) => this.#compareAt(a, b));
    const reach = (position: number): void => {
      if (position < this.#keys.length && (this.#keys[position] as number) < Infinity) frontier.add(position);
    };
    reach(0);
    for (let position = frontier.first; position !== undefined; position = frontier.first) {
      if (visit(this.#ids[position] as number)) return;
      frontier.delete(position);
      reach(2 * position + 1);
      reach(2 * position + 2);
    }
  }

  #compare(position: number, key: number, tie: number): number {
    return order(this.#keys[position] as number, key) || (this.#ties[position] as number) - tie;
  }

  #compareAt(a: number, b: number): number {
    return this.#compare(a, this.#keys[b] as number, this.#ties[b] as number);
  }

  #move(from: number, to: number): void {
    this.#put(to, this.#ids[from] as number, this.#keys[from] as number, this.#ties[from] as number);
  }

  #put(position: number, id: number, key: number, tie: number): void {
    this.#ids[position] = id;
    this.#keys[position] = key;
    this.#ties[position] = tie;
    this.#positions[id] = position;
  }
}
