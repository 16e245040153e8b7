/** Up to this many items, one is found sooner by looking through them all. */
const FEW = 64;

/** A binary heap from which any item can be taken out. An item's rank must not change while it is inside. */
export class Heap<Item> {
  #items: Item[] = [];
  /** This map is kept only once an item has been taken from the middle of a large heap. */
  #positions: Map<Item, number> | undefined;

  constructor(private readonly compare: (a: Item, b: Item) => number) {}

  get first(): Item | undefined {
    return this.#items[0];
  }

  /** Returns the items in no particular order. */
  all(): readonly Item[] {
    return this.#items;
  }

  add(item: Item): void {
    // Most heaps never have a second item, and `push` would make room for 17.
    if (this.#items.length === 0) this.#items = [item];
    else this.#items.push(item);
    this.#settle(item, this.#items.length - 1);
  }

  delete(item: Item): void {
    const position = this.#find(item);
    if (position < 0) return;
    this.#positions?.delete(item);
    const last = this.#items.pop() as Item;
    if (last !== item) this.#settle(last, position);
  }

  #find(item: Item): number {
    if (this.#items.length <= FEW || item === this.first) return this.#items.indexOf(item);
    this.#positions ??= new Map(this.#items.map((each, position) => [each, position]));
    return this.#positions.get(item) ?? -1;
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
    this.#positions?.set(item, position);
  }
}
