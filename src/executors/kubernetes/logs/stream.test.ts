import { expect, test } from "vitest";
import { streamLog } from "./stream.ts";

const GONE = `rpc error: code = NotFound desc = an error occurred when try to find container "${"a".repeat(64)}": not found`;

test.each([
  [["one\n", GONE], "one\n"],
  [[`one\n${GONE}`], "one\n"],
  [[`${GONE}\n`], `${GONE}\n`],
])("the kubelet's last words are no part of a log (%#)", async (pieces, expected) => {
  let text = "";
  for await (const { data } of streamLog({ logs: () => pieces.map((piece) => Buffer.from(piece)) }, {}, {}))
    text += data;
  expect(text).toBe(expected);
});
