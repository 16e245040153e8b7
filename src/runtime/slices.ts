import { type Clock, sleep } from "./clock.ts";

const USUAL_SLICE_MS = 10;

/** Work that may be paused wherever it yields. */
export type Steps<Result = void> = Generator<void, Result, void>;

/** Tells long work when to let pending I/O be handled. */
export class Slice {
  #startMs: number;

  constructor(private readonly clock: Clock) {
    this.#startMs = clock.now();
  }

  get isOver(): boolean {
    return this.clock.now() - this.#startMs >= (this.clock.sliceMs ?? USUAL_SLICE_MS);
  }

  /** Resolves as the next slice begins. */
  async next(): Promise<void> {
    await sleep(this.clock, 0);
    this.#startMs = this.clock.now();
  }
}

/** Does long work a slice at a time. The first slice is done before this returns. */
export async function inSlices<Result>(clock: Clock, steps: Steps<Result>): Promise<Result> {
  const slice = new Slice(clock);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (slice.isOver) await slice.next();
  }
}

/** Takes all the steps now, for a caller that knows them to be few. */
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
