import { expect, test } from "vitest";
import { mayLackStart } from "./first-file.ts";

const START_MS = Date.UTC(2030, 0);
const usAt = (seconds: number) => (START_MS + seconds * 1000) * 1000;

test.each([
  // Its log, seconds from its start in the status to: its true start, its first line and the request. Then the sample.
  ["a flood that began with the container", 0.9, 0.95, 2, 1e6, 0.1, false],
  ["a flood that is first seen a second after that", 0.1, 1.1, 2, 1e6, 0.1, true],
  ["the same with no Event", undefined, 1.1, 2, 1e6, 0.1, true],
  ["a short burst after a slow start", 0.1, 1.1, 2, 2e5, 0.001, false],
  ["a flood that began once it was followed", 0.1, 60, 0.2, 1e6, 0.1, false],
  ["a busy log that is first read much later", 0.1, 600, 700, 1e5, 100, true],
  ["a quiet one", 0.1, 60, 700, 1000, 600, false],
])("%s", async (_, startedAt, firstAt, openedAt, bytes, span, isDoubted) => {
  const name = `pod.${(BigInt(usAt(startedAt ?? 0)) * 1000n).toString(16)}`;
  const contact = {
    client: { list: async () => (startedAt === undefined ? [] : [{ metadata: { name } }]) },
    pod: { progress: { startedAtMs: START_MS } },
    emptyUntilUs: 0,
    openedUs: usAt(openedAt),
    sample: async () => ({ bytes, lines: bytes / 100, lastUs: usAt(firstAt + span) }),
  };
  expect(await mayLackStart(contact, [{ atUs: usAt(firstAt), data: Buffer.alloc(bytes) }])).toBe(isDoubted);
});
