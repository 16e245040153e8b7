/** A copy to keep. An array that was filled by `push` or `filter` has room for 17 items, which adds up over a backlog. */
export function compact<Item>(items: readonly Item[]): Item[] {
  return items.slice();
}
