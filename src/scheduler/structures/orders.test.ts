import fc from "fast-check";
import { expect, test } from "vitest";
import { Heap } from "./heap.ts";
import { Ranking } from "./ranking.ts";
import { insertSorted, removeFrom } from "./sorted.ts";

/** Long enough to pass the sizes at which each changes its method. */
const items = fc.array(fc.record({ key: fc.nat(50), leaves: fc.boolean() }), { maxLength: 300, size: "max" });
const byKey = (a, b) => a.key - b.key;
const staying = (all) => all.filter(({ leaves }) => !leaves).sort(byKey);

test("a heap gives in order what has not been taken from its middle", () => {
  fc.assert(
    fc.property(items, (all) => {
      const heap = new Heap(byKey);
      for (const item of all) heap.add(item);
      for (const item of [...all, ...all]) if (item.leaves) heap.delete(item);
      const keys = [];
      for (; heap.first; heap.delete(heap.first)) keys.push(heap.first.key);
      expect(keys).toEqual(staying(all).map(({ key }) => key));
    }),
  );
});

test("a sorted array keeps equals in the order of their coming", () => {
  fc.assert(
    fc.property(items, (all) => {
      const sorted = [];
      for (const item of all) insertSorted(sorted, item, byKey);
      for (const item of all) if (item.leaves) removeFrom(sorted, item);
      expect(sorted.map((item) => all.indexOf(item))).toEqual(staying(all).map((item) => all.indexOf(item)));
    }),
  );
});

test("a ranking follows changes of key, and leaves out the infinite", () => {
  fc.assert(
    fc.property(items, (all) => {
      const ranking = new Ranking();
      for (const [id, { key }] of all.entries()) ranking.set(id, 50 - key);
      for (const [id, { key, leaves }] of all.entries()) ranking.set(id, leaves ? Infinity : key, id);
      const ids = [];
      ranking.search((id) => ids.push(id) < 0);
      expect(ids).toEqual(staying(all).map((item) => all.indexOf(item)));
    }),
  );
});
