import { expect, test } from "vitest";
import { Poll } from "./poll.ts";

test.each([
  { votes: { 30: 1, 10: 1, 20: 1 }, median: 20, mean: 20 },
  { votes: { 10: 1, 20: 1, 70: 8 }, median: 70, mean: 59 },
  { votes: { 10: 2, 20: 1, 40: 1 }, median: 10, mean: 20 },
])("the votes $votes have the median $median and the mean $mean, in either order", ({ votes, median, mean }) => {
  const poll = new Poll(3);
  for (const inOrder of [Object.entries(votes), Object.entries(votes).reverse()]) {
    poll.clear();
    for (const [ms, say] of inOrder) poll.vote(Number(ms), say);
    expect([poll.medianMs(), poll.meanMs()]).toEqual([median, mean]);
  }
});
