import fc from "fast-check";
import { expect, test } from "vitest";
import { addTo, covers } from "../../model/resources.ts";
import { Vector } from "./vector.ts";

const LARGEST = (2n ** 63n - 1n) * 1000n;
const amount = fc.oneof(
  fc.bigInt(1n, 10_000n),
  fc.bigInt(2n ** 53n - 3n, 2n ** 53n + 3n),
  fc.bigInt(1n, LARGEST),
  fc.bigInt(LARGEST - 3n, LARGEST),
);
const amounts = fc.array(fc.tuple(fc.constantFrom("cpu", "memory", "gpu"), amount)).map((pairs) => new Map(pairs));
const of = (record) => Vector.from(new Map(Object.entries(record)));

test("sums as exactly as bigints do, and comes back to nothing", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(amounts, fc.oneof(fc.constant(1), fc.nat(10_000_000)))), (terms) => {
      const [vector, exact] = [new Vector(), new Map()];
      for (const sign of [1, -1]) {
        for (const [term, times] of terms) {
          addTo(exact, term, sign * times);
          expect(vector.add(Vector.from(term), sign * times).amounts).toEqual(exact);
        }
      }
      expect(vector.hasAny).toBe(false);
    }),
  );
});

test("compares and divides as bigints do", () => {
  fc.assert(
    fc.property(amounts, amounts, (supply, needs) => {
      const [ours, theirs] = [Vector.from(supply), Vector.from(needs)];
      const times = (among) => Math.min(...among.map(([name, each]) => Number((supply.get(name) ?? 0n) / each)));
      const limited = [...needs].filter(([name]) => supply.has(name));
      expect(ours.covers(theirs)).toBe(covers(supply, needs));
      expect(ours.allows(theirs)).toBe(covers(supply, new Map(limited)));
      expect(ours.timesCovered(theirs)).toBe(times([...needs]));
      expect(ours.timesAllowed(theirs)).toBe(times(limited));
    }),
    { numRuns: 1000 },
  );
});

test("sees the last thousandth under a max of 1E", () => {
  const left = of({ cpu: 10n ** 21n }).minus(of({ cpu: 1n }));
  expect(left.firstPassedBy(of({ cpu: 10n ** 21n }))).toBe("cpu");
  expect(left.allows(of({ cpu: 10n ** 21n - 1n }))).toBe(true);
});

test("loses nothing to a quantity beyond the largest, which others' pods may have", () => {
  const absurd = of({ cpu: 10n ** 99n + 1n });
  expect(of({ cpu: LARGEST }).covers(absurd)).toBe(false);
  expect(of({ cpu: 7n }).add(absurd).add(absurd, -1).amounts).toEqual(new Map([["cpu", 7n]]));
});
