/**
 * A copy with some fields changed, for what is kept or is made often. A spread gives its copies ever new hidden classes
 * in Node 20, which slows all code that reads them, and only a full collection frees those.
 */
export function altered<Item extends object>(item: Item, changes?: Partial<Item>): Item {
  return Object.assign({}, item, changes);
}
