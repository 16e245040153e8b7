import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { LeaderWatch } from "./leader-watch.ts";

const [SURE_MS, LEASE_MS] = [750, 4000];

test.each([
  ["listens", SURE_MS, false],
  ["listens", LEASE_MS - 1, false],
  ["listens", LEASE_MS, true],
  ["has died", SURE_MS - 1, false],
  ["has died", SURE_MS, true],
  ["had the follower's port", SURE_MS - 1, false],
  ["had the follower's port", SURE_MS, true],
  ["has died, and was of a version that trusts its whole lease,", LEASE_MS - 1, false],
])("a leader that %s and is silent for %i ms is replaced: %s", async (how, silentMs, isReplaced) => {
  const port = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  onTestFinished(() => void port.close());
  await once(port, "listening");
  const url = `http://127.0.0.1:${port.address().port}`;
  if (how.startsWith("has died")) port.close();
  const lease = {
    term: 1,
    renewals: 0,
    leaseMs: LEASE_MS,
    address: { url, sureMs: how.includes("version") ? undefined : SURE_MS },
  };
  let nowMs = 0;
  const watch = new LeaderWatch(how.includes("follower") ? url : "", () => nowMs);

  expect(watch.see(lease)).toBe(false);
  nowMs += LEASE_MS;
  expect(watch.see({ ...lease, renewals: 1 })).toBe(true);
  nowMs += silentMs;
  expect(watch.see({ ...lease, renewals: 1 })).toBe(false);
  expect(await watch.mayTakeOver()).toBe(isReplaced);
});
