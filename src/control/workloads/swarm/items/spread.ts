/**
 * Deals items out to members so that loads differ by at most one, and as few as possible change hands. `shares` has
 * what each member has now, and the answer what it should have. What is not in `items` is dropped, and an item that
 * two have stays with the first.
 */
export function spread(items: readonly string[], shares: readonly (readonly string[])[]): string[][] {
  const unowned = new Set(items);
  const next = shares.map((share) => share.filter((item) => unowned.delete(item)));
  const free = [...unowned];
  // Where the items do not divide evenly, those that have the most keep one more.
  const quotas = next
    .toSorted((a, b) => b.length - a.length)
    .map((share, rank) => ({
      share,
      quota: Math.floor(items.length / next.length) + Number(rank < items.length % next.length),
    }));
  for (const { share, quota } of quotas) for (const item of share.splice(quota)) free.push(item);
  let dealt = 0;
  for (const { share, quota } of quotas) {
    for (const item of free.slice(dealt, dealt + quota - share.length)) {
      share.push(item);
      dealt++;
    }
  }
  return next;
}
