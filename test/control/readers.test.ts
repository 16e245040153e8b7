import { afterAll, beforeAll, expect, test } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { Readers } from "../../src/store/readers.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";
import { withJobs } from "../store/contract/stores.ts";
import { Traffic } from "../store/traffic.ts";

const database = openSqlite(":memory:");
let store: Store;
beforeAll(async () => {
  store = await Store.open(database);
  await store.prepare(withJobs(...Array(1500).fill({})))();
});
afterAll(() => database.destroy());

/** It matches nothing, and has so many terms that it takes some 50 statements. */
const SLOW = { labels: Array.from({ length: 32 }, (_, at) => ({ key: `k${at}`, negated: false })), limit: 1 };

/** Time passes only as statements are run. */
function readersWhereEachTakes(ms: number) {
  const traffic = new Traffic();
  const readers = new Readers(database.withPlugin(traffic), { ...systemClock, now: () => traffic.statements * ms });
  const list = (user: string, filter, signal?: AbortSignal) =>
    readers.read({ user, signal }, ({ history }) => history.jobs(filter));
  return { traffic, readers, list };
}

test("the event loop goes round between the slices of a slow read", async () => {
  const { traffic, list } = readersWhereEachTakes(5);
  const slow = list("eve", SLOW);
  await new Promise(setImmediate);
  const before = traffic.statements;
  await new Promise(setImmediate);
  expect(traffic.statements - before).toBe(2);
  expect(await slow).toEqual([]);
  expect(traffic.statements).toBeGreaterThan(40);
});

test("a quick read waits for one statement of a user who has many slow ones", async () => {
  const { traffic, list } = readersWhereEachTakes(5);
  const gone = new AbortController();
  const slow = Promise.allSettled(Array.from({ length: 20 }, () => list("eve", SLOW, gone.signal)));
  await new Promise(setImmediate);
  const before = traffic.statements;
  expect(await list("bob", { limit: 1 })).toHaveLength(1);
  expect(traffic.statements - before).toBeLessThanOrEqual(4);
  gone.abort();
  await slow;
});

test("a read stops at its deadline, and when its client has gone", async () => {
  const { traffic, list } = readersWhereEachTakes(4000);
  await expect(list("eve", SLOW)).rejects.toThrow("may take 30 s");
  expect(traffic.statements).toBe(8);
  const gone = new AbortController();
  traffic.onStatement = () => gone.abort(new Error("gone"));
  await expect(list("eve", SLOW, gone.signal)).rejects.toThrow("gone");
  expect(traffic.statements).toBe(9);
});

test("a user has one large read at a time, and it holds up nobody else's", async () => {
  const { readers } = readersWhereEachTakes(0);
  const [began, ends] = [[], []];
  const reads = ["eve", "eve", "bob"].map((user) =>
    readers.read({ user }, async ({ pace }) => {
      await pace.hold(2 ** 20);
      began.push(user);
      if (began.length < 3) await new Promise((resolve) => ends.push(resolve));
    }),
  );
  await new Promise(setImmediate);
  expect(began).toEqual(["eve", "bob"]);
  for (const end of ends) end();
  await Promise.all(reads);
  expect(began).toEqual(["eve", "bob", "eve"]);
});
