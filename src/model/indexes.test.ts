import { expect, test } from "vitest";
import { type IndexRange, IndexSequence, merged, parseIndexes, shared, sizeOf, without } from "./indexes.ts";

const SIZE = 7;
const setOf = (bits: number): IndexRange[] =>
  merged(Array.from({ length: SIZE }, (_, at): IndexRange => [at, at]).filter(([at]) => bits & (1 << at)));

test("every pair of small sets gives what their bits do", () => {
  for (let a = 0; a < 2 ** SIZE; a++) {
    const members = Array.from({ length: SIZE }, (_, at) => at).filter((at) => a & (1 << at));
    const sequence = new IndexSequence(setOf(a));
    expect([...members, SIZE].map((_, at) => sequence.at(at))).toEqual([...members, Infinity]);
    const others = Array.from({ length: 2 ** SIZE }, (_, b) => b);
    expect(others.map((b) => `${without(setOf(a), setOf(b))}`)).toEqual(others.map((b) => `${setOf(a & ~b)}`));
    expect(others.map((b) => `${shared(setOf(a), setOf(b))}`)).toEqual(others.map((b) => `${setOf(a & b)}`));
  }
});

test("a list may overlap and come in any order", () => {
  expect(parseIndexes("9, 2-4,3-5,6")).toEqual([
    [2, 6],
    [9, 9],
  ]);
  expect(sizeOf(parseIndexes("0-999999999"))).toBe(1e9);
});

test.each([
  ["8-1", "write 1-8"],
  ["1,,2", '"" is not an index'],
  ["1..8", "write 3, 1-8 or 2,5"],
  ["1,".repeat(10_001), "at most 10000"],
])("%.10s is refused", (text, message) => {
  expect(() => parseIndexes(text)).toThrow(message);
});
