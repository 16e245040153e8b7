/** A binary heap from which any item can be taken out. An item's rank must not change while it is inside. */
export class Heap<Item> {
  readonly #items: Item[] = [];
  readonly #positions = new Map<Item, number>();

  constructor(private readonly compare: (a: Item, b: Item) => number) {}

  get first(): Item | undefined {
    return this.#items[0];
  }

  /** In order, at a cost for each item that is taken. The heap must not change meanwhile. */
  *ascending(): Generator<Item> {
    const frontier = new Heap<number>((a, b) => this.compare(this.#at(a), this.#at(b)));
    if (this.#items.length > 0) frontier.add(0);
    for (let position = frontier.first; position !== undefined; position = frontier.first) {
      yield this.#at(position);
      frontier.delete(position);
      for (const child of [2 * position + 1, 2 * position + 2]) if (child < this.#items.length) frontier.add(child);
    }
  }

  add(item: Item): void {
    this.#items.push(item);
    this.#settle(item, this.#items.length - 1);
  }

  delete(item: Item): void {
    const position = this.#positions.get(item);
    if (position === undefined) return;
    this.#positions.delete(item);
    const last = this.#items.pop() as Item;
    if (last !== item) this.#settle(last, position);
  }

  #settle(item: Item, from: number): void {
    let position = from;
    while (position > 0 && this.compare(item, this.#at((position - 1) >> 1)) < 0) {
      this.#put(this.#at((position - 1) >> 1), position);
      position = (position - 1) >> 1;
    }
    for (let child = 2 * position + 1; child < this.#items.length; child = 2 * position + 1) {
      if (child + 1 < this.#items.length && this.compare(this.#at(child + 1), this.#at(child)) < 0) child++;
      if (this.compare(this.#at(child), item) >= 0) break;
      this.#put(this.#at(child), position);
      position = child;
    }
    this.#put(item, position);
  }

  #at(position: number): Item {
    return this.#items[position] as Item;
  }

  #put(item: Item, position: number): void {
    this.#items[position] = item;
    this.#positions.set(item, position);
  }
}
