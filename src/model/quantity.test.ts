import fc from "fast-check";
import { expect, test } from "vitest";
import { formatQuantity, parseQuantity, readQuantity, showQuantity } from "./quantity.ts";

test.each([
  ["cpu", "500m", 500n],
  ["cpu", 0.1, 100n],
  ["cpu", ".5", 500n],
  ["cpu", "1e3", 1_000_000n],
  ["cpu", "1E", 10n ** 21n],
  ["memory", "1.5Gi", 1_610_612_736_000n],
  ["memory", "129M", 129_000_000_000n],
  ["example.com/device", "9223372036854775807", (2n ** 63n - 1n) * 1000n],
])("%s %j is exact", (resource, written, amount) => {
  expect(parseQuantity(resource, written)).toBe(amount);
});

test.each([
  ["memory", 16000, "write 16000Mi or 16000Gi"],
  ["memory", "512m", "write 512Mi or 512M"],
  ["memory", "4GB", "write 4Gi (powers of 1024) or 4G (powers of 1000)"],
  ["cpu", "0,5", "write 0.5"],
  ["cpu", -1, "is negative"],
  ["cpu", "0.0001", "finer than the smallest step"],
  ["cpu", "9223372036854775808", "is too large"],
  ["cpu", 2 ** 60, "write it as a string"],
  ["cpu", "", "is not a quantity"],
])("%s %j is refused", (resource, written, message) => {
  expect(() => parseQuantity(resource, written)).toThrow(message);
});

test("a cluster's amounts are rounded up, never to nothing", () => {
  expect(readQuantity("1n").amount).toBe(1n);
});

test("what is printed reads back the same", () => {
  fc.assert(
    fc.property(fc.bigInt(0n, 2n ** 63n - 1n), (count) => {
      expect(parseQuantity("cpu", formatQuantity("cpu", count))).toBe(count);
      expect(parseQuantity("memory", formatQuantity("memory", count * 1000n))).toBe(count * 1000n);
    }),
  );
});

test("sizes are shown in their largest unit", () => {
  expect(showQuantity("memory", parseQuantity("memory", "16318412Ki"))).toBe("15.56Gi");
});
