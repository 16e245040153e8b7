/** Long work that pauses often, so that its caller can do other things in between. */
export type Work<Result = void> = Generator<undefined, Result>;

/** Does all of the work at once. */
export function finish<Result>(work: Work<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

const ITEMS_BETWEEN_PAUSES = 64;

/** Visits items that take little time each, with a pause now and then. */
export function* forEach<Item>(items: Iterable<Item>, visit: (item: Item) => void): Work {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % ITEMS_BETWEEN_PAUSES === 0) yield;
  }
}

const MOST_SORTED_AT_ONCE = 2048;

/** A stable merge sort, with pauses. */
export function* sorted<Item>(items: readonly Item[], compare: (a: Item, b: Item) => number): Work<Item[]> {
  if (items.length <= MOST_SORTED_AT_ONCE) return items.toSorted(compare);
  const middle = items.length >> 1;
  const [left, right] = [yield* sorted(items.slice(0, middle), compare), yield* sorted(items.slice(middle), compare)];
  yield;
  const merged: Item[] = [];
  for (let [l, r] = [0, 0]; merged.length < items.length; ) {
    const isLeft = r === right.length || (l < left.length && compare(left[l] as Item, right[r] as Item) <= 0);
    if (merged.push((isLeft ? left[l++] : right[r++]) as Item) % MOST_SORTED_AT_ONCE === 0) yield;
  }
  return merged;
}

/** Has `around` take each step of the work, for what must be set up anew after every pause. */
export function* eachStep<Result>(work: Work<Result>, around: <Step>(step: () => Step) => Step): Work<Result> {
  for (;;) {
    const step = around(() => work.next());
    if (step.done) return step.value;
    yield;
  }
}
