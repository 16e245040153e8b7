/** Work that may be paused wherever it yields. */
export type Steps<Result = void> = Generator<void, Result, void>;

/** Takes all the steps now, for a caller that knows them to be few, or that nothing else waits for. */
export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Like `map`, with a step for each item. */
export function* mapInSteps<Item, Result>(items: Iterable<Item>, work: (item: Item) => Result): Steps<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(work(item));
    yield;
  }
  return results;
}

/** Adds to the last of the steps. */
export function* endingWith<Result>(steps: Steps<Result>, finish: (result: Result) => void): Steps<Result> {
  const result = yield* steps;
  finish(result);
  return result;
}

/** Takes no further step once the signal has aborted. */
export function* untilAborted(signal: AbortSignal, steps: Steps): Steps {
  while (!signal.aborted && !steps.next().done) yield;
}

const ITEMS_BETWEEN_PAUSES = 64;

/** Visits items that take little time each, with a pause now and then. */
export function* forEachInSteps<Item>(items: Iterable<Item>, visit: (item: Item) => void): Steps {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % ITEMS_BETWEEN_PAUSES === 0) yield;
  }
}

const MOST_SORTED_AT_ONCE = 2048;

/** A stable merge sort, with pauses. */
export function* sortInSteps<Item>(items: readonly Item[], compare: (a: Item, b: Item) => number): Steps<Item[]> {
  if (items.length <= MOST_SORTED_AT_ONCE) return items.toSorted(compare);
  const middle = items.length >> 1;
  const [left, right] = [
    yield* sortInSteps(items.slice(0, middle), compare),
    yield* sortInSteps(items.slice(middle), compare),
  ];
  yield;
  const merged: Item[] = [];
  for (let [l, r] = [0, 0]; merged.length < items.length; ) {
    const isLeft = r === right.length || (l < left.length && compare(left[l] as Item, right[r] as Item) <= 0);
    if (merged.push((isLeft ? left[l++] : right[r++]) as Item) % MOST_SORTED_AT_ONCE === 0) yield;
  }
  return merged;
}

/** Has `around` take each of the steps, for what must be set up anew after every pause. */
export function* eachStep<Result>(steps: Steps<Result>, around: <Step>(step: () => Step) => Step): Steps<Result> {
  for (;;) {
    const step = around(() => steps.next());
    if (step.done) return step.value;
    yield;
  }
}
