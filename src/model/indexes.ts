// Sets of task indexes. A set is a list of ranges that rise and do not touch, so its cost does not grow with its size.

import { MusterError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { quote } from "./wording.ts";

/** A range of task indexes, with both ends included. */
export type IndexRange = readonly [number, number];

/** Reads `3`, `1-8` or several of those joined by commas. */
export function parseIndexes(text: string): IndexRange[] {
  return merged(entriesOf(text).map(parseRange));
}

/** The indexes of the tasks of a job's group, which is given by its position. */
export function allIndexes(
  { indexes, groups }: { readonly indexes?: string; readonly groups: readonly { readonly replicas: number }[] },
  at: number,
): IndexRange[] {
  if (indexes !== undefined) return parseIndexes(indexes);
  const replicas = groups[at]?.replicas ?? 0;
  return replicas > 0 ? [[0, replicas - 1]] : [];
}

export function entriesOf(text: string): string[] {
  const entries = text.split(",", LIMITS.indexRanges + 1).map((entry) => entry.trim());
  if (entries.length <= LIMITS.indexRanges) return entries;
  throw new MusterError("Invalid", `at most ${LIMITS.indexRanges} indexes or ranges of them may be listed`);
}

export function parseRange(text: string): IndexRange {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
  if (first === undefined) {
    throw new MusterError("Invalid", `${quote(text)} is not an index of up to 9 digits; write 3, 1-8 or 2,5`);
  }
  if (Number(first) <= Number(last)) return [Number(first), Number(last)];
  throw new MusterError("Invalid", `the range ${text} runs backwards; write ${last}-${first}`);
}

export function showRange([first, last]: IndexRange): string {
  return first === last ? `${first}` : `${first}-${last}`;
}

/** Makes a set of ranges that may come in any order, and may overlap. */
export function merged(ranges: readonly IndexRange[]): IndexRange[] {
  const set: [number, number][] = [];
  for (const [first, last] of ranges.toSorted(([a], [b]) => a - b)) {
    const before = set.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else set.push([first, last]);
  }
  return set;
}

export function without(set: readonly IndexRange[], removed: readonly IndexRange[] = []): IndexRange[] {
  const left: IndexRange[] = [];
  let at = 0;
  for (let [first, last] of set) {
    for (let cut = removed[at]; cut && cut[0] <= last; cut = removed[++at]) {
      if (cut[0] > first) left.push([first, cut[0] - 1]);
      first = Math.max(first, cut[1] + 1);
      // The rest of this cut may reach into the next range.
      if (cut[1] > last) break;
    }
    if (first <= last) left.push([first, last]);
  }
  return left;
}

export function shared(set: readonly IndexRange[], other: readonly IndexRange[]): IndexRange[] {
  return without(set, without(set, other));
}

export function startingAt(set: readonly IndexRange[], least: number): IndexRange[] {
  return set.flatMap(([first, last]): IndexRange[] => (last < least ? [] : [[Math.max(first, least), last]]));
}

export function includes(set: readonly IndexRange[], index: number): boolean {
  return set.some(([first, last]) => first <= index && index <= last);
}

export function sizeOf(set: readonly IndexRange[]): number {
  return set.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

/** The members of a set by their positions in it. */
export class IndexSequence {
  readonly length: number;
  /** The position of each range's first member. */
  readonly #starts: number[] = [];

  constructor(readonly set: readonly IndexRange[]) {
    let length = 0;
    for (const [first, last] of set) {
      this.#starts.push(length);
      length += last - first + 1;
    }
    this.length = length;
  }

  /** A position past the end gives infinity, which comes after every index. */
  at(position: number): number {
    if (position >= this.length) return Number.POSITIVE_INFINITY;
    const range = this.#lastRange((at) => (this.#starts[at] ?? 0) <= position);
    return (this.set[range]?.[0] ?? 0) + position - (this.#starts[range] ?? 0);
  }

  /** Undefined for an index that is no member. */
  positionOf(index: number): number | undefined {
    const range = this.#lastRange((at) => (this.set[at]?.[0] ?? 0) <= index);
    const [first, last] = this.set[range] ?? [0, -1];
    return first <= index && index <= last ? (this.#starts[range] ?? 0) + index - first : undefined;
  }

  /** Finds by bisection the last range that passes, or else the first. */
  #lastRange(passes: (at: number) => boolean): number {
    let [low, high] = [0, this.set.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (passes(middle)) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
