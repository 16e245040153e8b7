import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "./duration.ts";

test.each([
  ["90s", "1m30s"],
  ["1.5h", "1h30m"],
  ["250ms", "250ms"],
  ["01:30:00", "1h30m"],
  ["2-00:00:05", "2d5s"],
  ["0", "0s"],
])("%s is %s", (written, shown) => {
  expect(formatDuration(parseDuration(written))).toBe(shown);
});

test.each([
  [90, "write 90s, 90m or 90h"],
  ["1:30", "write 1h30m or 1m30s"],
  ["", "is not a duration"],
  ["-5s", "is not a duration"],
  ["4000d", "is too long"],
])("%j is refused", (written, message) => {
  expect(() => parseDuration(written)).toThrow(message);
});
