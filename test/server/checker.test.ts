import { expect, onTestFinished, test } from "vitest";
import { CheckerThread } from "../../src/api/checker/thread.ts";

const program = new URL("../../dist/checker.js", import.meta.url);

function order(lines: string) {
  const bytes = Buffer.from(
    `{"metadata": {"name": "a"}, "spec": {"groups": [{"command": ["a"]}], "eachLine": [${lines}]}}`,
  );
  return { reader: "jobs", terms: [], bytes, bodyValues: 3_000_000 } as const;
}

/** Faults that come after a sound start are all found before the first few are told. */
const FAULTS = order(Array(1_000_000).fill("1").fill("[]", 1000).join());

function threadWith(most: { timeMs: number; heapMib: number }) {
  const thread = new CheckerThread({ program, jobKinds: [], most });
  onTestFinished(() => thread.stop());
  return thread;
}

test("a body that takes too much memory is refused, and the next is checked", async () => {
  const thread = threadWith({ timeMs: 120_000, heapMib: 96 });
  const [first, second] = await Promise.allSettled([thread.carryOut(FAULTS), thread.carryOut(order('"fine"'))]);
  expect(first).toMatchObject({ reason: { code: "TooLarge", message: expect.stringContaining("96 MiB") } });
  expect(second.status).toBe("fulfilled");
});

test("a body that takes too long is refused", async () => {
  await expect(threadWith({ timeMs: 10, heapMib: 512 }).carryOut(FAULTS)).rejects.toThrow("may take 0.01s");
});
