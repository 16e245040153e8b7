import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "./clock.ts";
import { Controller } from "./controller.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function controller(workers: number, reconcile: (key: string) => Promise<void>) {
  const backoff = { firstMs: 100, longestMs: 300 };
  return new Controller({ clock: systemClock, workers, backoff, reconcile, onError: () => {} });
}

test("a key that is added while it is worked on comes once more, and never twice at once", async () => {
  const begun: string[] = [];
  const loop = controller(2, (key) => new Promise((done) => begun.push(key) && setTimeout(done, 10)));
  for (const key of ["a", "a", "a", "b", "c"]) loop.add(key);
  expect(begun).toEqual(["a", "b"]);
  await vi.runAllTimersAsync();
  expect(begun.sort()).toEqual(["a", "a", "b", "c"]);
});

test("a key that fails is tried again, ever more slowly, until it succeeds", async () => {
  const startMs = Date.now();
  const times: number[] = [];
  controller(1, async () => {
    if (times.push(Date.now() - startMs) < 5) throw new Error("not yet");
  }).add("a");
  await vi.runAllTimersAsync();
  expect(times).toEqual([0, 100, 300, 600, 900]);
});

test("a delay longer than Node's longest timer is kept", async () => {
  const ring = vi.fn();
  systemClock.after(2 ** 32, ring);
  await vi.advanceTimersByTimeAsync(2 ** 32 - 1);
  expect(ring).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ring).toHaveBeenCalledOnce();
});
