import fc from "fast-check";
import { expect, test } from "vitest";
import { isGone, streamLog } from "./stream.ts";

const STAMP = "2030-01-01T00:00:00.000001999Z";
const AT_US = Date.UTC(2030, 0) * 1000 + 1;
const GONE = `rpc error: code = NotFound desc = an error occurred when try to find container "${"a".repeat(64)}": not found`;

async function read(chunks: string[]) {
  let text = "";
  for await (const pieces of streamLog({ logs: () => chunks.map((chunk) => Buffer.from(chunk)) }, {}, {})) {
    for (const { atUs, data } of pieces) text += `${atUs === undefined ? "" : `<${atUs - AT_US}>`}${data}`;
  }
  return text;
}

test("lines and their times are the same wherever the stream was cut", async () => {
  const whole = `end of a line\n${STAMP} ${STAMP} own\n2030-01-01T02:00:01.5+02:00 \n${STAMP} unfinished`;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(whole.length)), async (cuts) => {
      const ends = [...cuts.sort((a, b) => a - b), whole.length];
      const text = await read(ends.map((end, at) => whole.slice(ends[at - 1] ?? 0, end)));
      expect(text).toBe(`end of a line\n<0>${STAMP} own\n<1499999>\n<0>unfinished`);
    }),
  );
});

test.each([
  [[`${STAMP} one\n`, GONE], "<0>one\n"],
  [[`${STAMP} one${GONE}`], "<0>one"],
  [[`${STAMP} ${GONE}\n`], `<0>${GONE}\n`],
])("the kubelet's last words are no part of a log (%#)", async (chunks, expected) => {
  expect(await read(chunks)).toBe(expected);
});

test("any other complaint is a failure", async () => {
  await expect(read(["unable to retrieve container logs for containerd://a"])).rejects.toSatisfy(isGone);
  await expect(read([`${STAMP} one`, "failed to create fsnotify watcher: too many open files"])).rejects.toThrow(
    "fsnotify",
  );
});
