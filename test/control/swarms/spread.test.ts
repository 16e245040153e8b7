import fc from "fast-check";
import { expect, test } from "vitest";
import { spread } from "../../../src/control/workloads/swarm/items/spread.ts";
import { Collections } from "../../../src/store/collections.ts";
import { StoredList } from "../../../src/store/stored-list.ts";
import { PIECES } from "../../../src/store/swarms.ts";
import { cameras } from "./workers.ts";

const nobody = (count: number) => Array.from({ length: count }, () => []);
const item = fc.nat(60).map((at) => `cam-${at}`);
const items = fc.uniqueArray(item, { maxLength: 60, size: "max" });
const sizes = fc.tuple(fc.nat(400), fc.integer({ min: 1, max: 40 }));

/** How many items are with a member that did not have them. */
function moves(before: string[][], after: string[][]) {
  return after.flatMap((share, at) => share.filter((each) => !before[at]?.includes(each))).length;
}

test("from any shares at all, each item gets one owner, and loads differ by at most one", () => {
  fc.assert(
    fc.property(items, fc.array(items, { minLength: 1, maxLength: 12 }), (all, shares) => {
      const next = spread(all, shares);
      expect(next.flat().sort()).toEqual(all.toSorted());
      const loads = next.map(({ length }) => length);
      expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1);
      expect(spread(all, next)).toEqual(next);
    }),
  );
});

test("going from n members to n + 1 moves at most ceil(items / (n + 1)), and all to the new one", () => {
  fc.assert(
    fc.property(sizes, ([count, members]) => {
      const before = spread(cameras(count), nobody(members));
      const after = spread(cameras(count), [...before, []]);
      expect(moves(before, after)).toBeLessThanOrEqual(Math.ceil(count / (members + 1)));
      expect(moves(before, after)).toBe(after[members].length);
    }),
  );
});

test("when a member goes only its items move, and when items come none does", () => {
  fc.assert(
    fc.property(sizes, fc.nat(), fc.nat(50), ([count, members], pick, more) => {
      const before = spread(cameras(count), nobody(members + 1));
      expect(moves(before, spread(cameras(count + more), before))).toBe(more);
      const [gone] = before.splice(pick % before.length, 1);
      expect(moves(before, spread(cameras(count), before))).toBe(gone.length);
    }),
  );
});

test("no even spread moves fewer items, as trying every one shows", () => {
  const owners = fc.array(fc.integer({ min: -1, max: 2 }), { maxLength: 7 });
  fc.assert(
    fc.property(owners, (ownerOf) => {
      const all = cameras(ownerOf.length);
      const dealt = (owner: (at: number) => number) => [0, 1, 2].map((who) => all.filter((_, at) => owner(at) === who));
      const before = dealt((at) => ownerOf[at]);
      const every = Array.from({ length: 3 ** all.length }, (_, code) => dealt((at) => Math.floor(code / 3 ** at) % 3));
      const even = every.filter((shares) => shares.every((a) => shares.every((b) => a.length - b.length <= 1)));
      expect(moves(before, spread(all, before))).toBe(Math.min(...even.map((after) => moves(before, after))));
    }),
  );
});

test("with no members, nothing is dealt", () => {
  expect(spread(cameras(3), [])).toEqual([]);
});

test("a stored list reads back as it was set, and leaves nothing behind", () => {
  const edits = fc.array(fc.tuple(fc.nat(3000), fc.nat(3000)), { maxLength: 5 });
  fc.assert(
    fc.property(edits, (ranges) => {
      const [collections, list] = [new Collections(), new StoredList("list")];
      for (const [from, to] of ranges) {
        const wanted = cameras(3000).slice(from, to);
        list.set(collections, wanted);
        expect(StoredList.load(collections)("list").items.join()).toBe(wanted.join());
        expect(collections.all(PIECES).flatMap(({ items }) => items).length).toBe(wanted.length);
      }
    }),
    { numRuns: 30 },
  );
});
