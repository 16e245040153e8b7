import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf, digestOfTexts, withSortedKeys } from "../runtime/digest.ts";
import { atOnce } from "../runtime/steps.ts";
import { footprintOf } from "./footprint.ts";
import { measureJson } from "./json.ts";
import { parseInSteps } from "./parse-in-steps.ts";
import { addPiece, jsonPieces, piecesOf } from "./pieces.ts";

const LONG = '"\\,]'.repeat(70_000);
const rows = Array.from({ length: 20_000 }, (_, at) => [`${at}`, { at }]);

test.each([
  ["a long list", { rows }],
  ["a mapping of many keys", Object.fromEntries(rows)],
  ["large members among small ones", { a: 1, b: [[], rows, {}, [rows], null], gone: undefined, c: { rows }, d: [] }],
  ["long texts and keys", { a: LONG, [LONG]: 1, b: [LONG, 2, LONG], c: { [LONG]: rows } }],
])("%s is written, copied and read in pieces", (_, value) => {
  const text = JSON.stringify(value);
  const written = [...jsonPieces(value)];
  expect(written.join("") === text).toBe(true);
  expect(written.filter((piece) => piece.length > 256 * 1024 && !piece.includes(",]"))).toEqual([]);

  expect(atOnce(digestOfTexts(jsonPieces(value, withSortedKeys)))).toBe(digestOf(value));

  const copy = {};
  const pieces = [...piecesOf(value)];
  for (const piece of pieces) addPiece(copy, structuredClone(piece));
  expect(JSON.stringify(copy) === text).toBe(true);
  expect(pieces.length).toBeGreaterThan(2);

  const steps = parseInSteps(text);
  let [step, count] = [steps.next(), 0];
  for (; !step.done; count++) step = steps.next();
  expect(JSON.stringify(step.value) === text).toBe(true);
  expect(count).toBeGreaterThan(2);
});

test("JSON's values and levels are counted without parsing it", () => {
  const parts = (value) => (typeof value === "object" && value ? Object.values(value) : undefined);
  const values = (value) => (parts(value) ?? []).reduce((sum, part) => sum + values(part), 1);
  const depth = (value) => (parts(value) ? 1 + Math.max(0, ...parts(value).map(depth)) : 0);
  fc.assert(
    fc.property(fc.jsonValue(), fc.nat(2), (value, indent) => {
      expect(measureJson(JSON.stringify(value, null, indent), Infinity)).toEqual({
        values: values(value),
        depth: depth(value),
      });
    }),
  );
});

test("a footprint counts characters and values, and stops past what is asked", () => {
  expect(footprintOf({ ab: ["xyz", 1], gone: undefined })).toBe(4 * 32 + 5);
  expect(["é", "€"].map((last) => footprintOf(last.padStart(100)))).toEqual([132, 232]);
  expect(footprintOf(rows, 1000)).toBeLessThan(1100);
});
