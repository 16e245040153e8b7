import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Allowance, type Release } from "./allowance.ts";
import { systemClock } from "./clock.ts";
import { RoundRobin } from "./round-robin.ts";

/** Claims are named as "a1": the user, and then anything. */
function claims(most: { each: number; all?: number }) {
  const [allowance, held] = [new Allowance(most), new Map<string, Release>()];
  const holders = () => setImmediate().then(() => [...held.keys()].join(" "));
  return {
    allowance,
    holders,
    take: (name: string, amount = 1, signal?: AbortSignal) =>
      allowance.take(name[0], amount, signal).then((release) => held.set(name, release)),
    async release(name: string) {
      await holders();
      held.get(name)();
      held.delete(name);
      return holders();
    },
  };
}

test("one who has their share keeps nobody else waiting", async () => {
  const { take, release, holders } = claims({ each: 2 });
  for (const name of ["a1", "a2", "a3", "b1"]) take(name);
  expect(await holders()).toBe("a1 a2 b1");
  expect(await release("a1")).toBe("a2 b1 a3");
});

test("users take turns at the common stock", async () => {
  const { take, release } = claims({ each: 9, all: 1 });
  for (const name of ["a1", "a2", "a3", "b1", "b2"]) take(name);
  expect([await release("a1"), await release("a2"), await release("b1")]).toEqual(["a2", "b1", "a3"]);
});

test("a claim above the limits goes alone, and small ones do not pass it", async () => {
  const { take, release, holders } = claims({ each: 2, all: 4 });
  for (const [name, amount] of Object.entries({ a1: 1, b1: 9, c1: 1 })) take(name, amount);
  expect([await holders(), await release("a1"), await release("b1")]).toEqual(["a1", "b1", "c1"]);
});

test("a claim that is withdrawn lets those behind it go, and leaves nothing held", async () => {
  const { allowance, take, release, holders } = claims({ each: 9, all: 2 });
  const leave = new AbortController();
  const [, withdrawn] = [take("a1"), take("b1", 2, leave.signal), take("c1")];
  leave.abort("gone");
  await expect(withdrawn).rejects.toBe("gone");
  expect(await holders()).toBe("a1 c1");
  await release("a1");
  expect([allowance.heldBy("a"), allowance.heldBy("b"), allowance.waitingOf("b")]).toEqual([0, 0, 0]);
});

test("the thread goes round the users, a whole step at a time", async () => {
  const [turns, done] = [new RoundRobin(systemClock), []];
  const work = async (name: string, steps: number) => {
    for (let step = 0; step < steps; step++) {
      await turns.turn(name[0]);
      for (let link = 0; link < 20; link++) await null;
      done.push(name);
    }
  };
  await Promise.all([work("a1", 2), work("a2", 1), work("a3", 1), work("b1", 2)]);
  expect(done.join(" ")).toBe("a1 b1 a2 b1 a3 a1");
});
