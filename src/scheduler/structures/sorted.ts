// Arrays that are kept in order.

/** Beyond this many items to move, `splice` is worth the array that it makes. */
const FEW = 32;

/** Unlike a difference, the answer is a small integer, which V8 need not allocate. */
export function order(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Returns the position where the item is, or belongs. */
export function positionOf<Item>(sorted: readonly Item[], item: Item, compare: (a: Item, b: Item) => number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (compare(sorted[middle] as Item, item) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Inserts the item behind its equals, and returns its position. */
export function insertSorted<Item>(sorted: Item[], item: Item, compare: (a: Item, b: Item) => number): number {
  let low = 0;
  // The end is looked at first, since what is new mostly goes there.
  for (let high = sorted.length, middle = high - 1; low < high; middle = (low + high) >> 1) {
    if (compare(sorted[middle] as Item, item) <= 0) low = middle + 1;
    else high = middle;
  }
  insertAt(sorted, low, item);
  return low;
}

export function insertAt<Item>(items: Item[], position: number, item: Item): void {
  if (items.length - position > FEW) items.splice(position, 0, item);
  else for (let at = items.push(item) - 1; at > position; at--) items[at] = items[at - 1] as Item;
  items[position] = item;
}

/** Removes an item, which must be there, and returns the position that it had. */
export function removeFrom<Item>(items: Item[], item: Item): number {
  const position = items.indexOf(item);
  if (position < 0) throw new Error("an item was removed from a list that it is not in");
  removeAt(items, position);
  return position;
}

export function removeAt(items: unknown[], position: number): void {
  if (items.length - position > FEW) return void items.splice(position, 1);
  for (let at = position + 1; at < items.length; at++) items[at - 1] = items[at];
  items.pop();
}
