import { expect, test } from "vitest";
import { LIMITS } from "../../src/model/limits.ts";
import { ADA, countedRig, job } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const EVE = { ...BOB, user: "eve" };
const LONG = "x".repeat(100_000);
const variables = (value: string) => Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`A${at}`, value]));
const ENV = variables(`e${"x".repeat(1000)}`);

test.each([
  ["its owner", BOB, false, { command: ["run", `c${LONG}`], env: ENV }, ["c", "e"]],
  ["an admin", ADA, false, { command: ["run", `c${LONG}`], env: variables("(hidden)") }, ["c"]],
  ["another user", EVE, false, { command: ["(hidden)"], env: variables("(hidden)") }, []],
  ["its owner in brief", BOB, true, {}, []],
])("a list of a large job for %s reads only what it shows", async (_, actor, brief, shown, read) => {
  const { muster, traffic } = await countedRig(1);
  const large = job("large", { group: { command: ["run", `c${LONG}`], env: ENV } });
  await muster.submitAll([large, large], BOB);
  await muster.finish("large");
  traffic.reset();
  const { items } = await muster.control.reads.jobs(actor, { allUsers: true, brief, limit: 9 });
  const group = { name: "main", replicas: 1, resources: { cpu: "1" }, ...shown };
  expect(items.map(({ status, spec }) => [status.state, spec.groups])).toEqual([
    ["Running", [group]],
    ["Completed", [group]],
  ]);
  expect(["c", "e"].filter((part) => JSON.stringify(traffic.rows).includes(`${part}xxx`))).toEqual(read);
});

test("nothing else that is read of a large job reads what it runs", async () => {
  const { muster, traffic } = await countedRig(1);
  const [{ metadata }] = await muster.submitAll([job("large", { group: { env: ENV } })], BOB);
  await muster.finish("large", { exitCode: 1 });
  const { reads, insights } = muster.control;
  traffic.reset();
  for (const reference of [metadata.id, `${metadata.number}`, "large"]) {
    const query = { job: reference, limit: 99 };
    await Promise.all([reads.tasks(BOB, query), reads.events(BOB, query), reads.explain(BOB, reference)]);
    await insights.graph(BOB, reference);
  }
  await Promise.all([reads.job(EVE, metadata.id), reads.events(EVE, { limit: 99 }), reads.tasks(EVE, { limit: 9 })]);
  await expect(reads.job(EVE, "large")).rejects.toThrow("none of yours has that name");
  expect(traffic.bytes).toBeLessThan(LONG.length);
});

test("a page ends early once it has its bytes, and the next goes on from there", async () => {
  const { muster } = await countedRig(1);
  const env = Object.fromEntries(Array.from({ length: 15 }, (_, at) => [`A${at}`, LONG]));
  const fitting = Math.ceil(LIMITS.pageBytes / (15 * LONG.length));
  await muster.submitAll(Array.from({ length: fitting + 1 }, (_, at) => job(`j${at}`, { group: { env } })));
  const first = await muster.control.reads.jobs(ADA, { limit: 99 });
  const second = await muster.control.reads.jobs(ADA, { limit: 99, cursor: first.next });
  expect([first.items.length, second.items.map(({ metadata }) => metadata.name), second.next]).toEqual([
    fitting,
    ["j0"],
    undefined,
  ]);
});

test("an array gives its unplaced tasks as ranges, and its tasks by when they ended", async () => {
  const { muster } = await countedRig(2);
  await muster.submit("array", { indexes: "1-1000000" });
  await muster.settled(muster.control.commands.cancelTasks(ADA, "array", "11-700010"));
  await muster.finish("array", { exitCode: 0 }, [1]);
  await muster.clock.advance(600_000);
  await muster.finish("array", { exitCode: 0 }, [2]);
  expect(await muster.status("array")).toMatchObject({
    waitingIndexes: "5-10,700011-1000000",
    cancelledIndexes: "11-700010",
  });
  const { items } = await muster.control.reads.tasks(ADA, { job: "array", endedSince: "5m", limit: 9 });
  expect(items.map(({ metadata }) => metadata.index)).toEqual([2]);
  await muster.act("cancel", "array");
  const { waitingIndexes, cancelledIndexes } = await muster.status("array");
  expect([waitingIndexes, cancelledIndexes]).toEqual([undefined, "5-1000000"]);
});

test("a list of a sweep that has ended reads only the rows that it shows", async () => {
  const { muster, traffic } = await countedRig(1);
  const eachRow = Array.from({ length: 5000 }, (_, at) => ({ file: `f${at}` }));
  await muster.submit("sweep", { eachRow, eachLine: ["a", "b"], matrix: { seed: ["1..3"] }, held: true });
  await muster.act("cancel", "sweep");
  traffic.reset();
  const { items } = await muster.control.reads.tasks(ADA, { job: "sweep", cursor: "0-0-17996", limit: 5 });
  expect(items.map(({ metadata }) => Object.values(metadata.parameters).join())).toEqual([
    "f2999,a,3",
    "f2999,b,1",
    "f2999,b,2",
    "f2999,b,3",
    "f3000,a,1",
  ]);
  expect(JSON.stringify(traffic.rows).match(/"f\d+/g)).toHaveLength(2000);
});

test("the summary follows jobs that start, move and end, and is the same after a restart", async () => {
  const { muster } = await countedRig(1);
  await muster.queue("other");
  await muster.submitAll(["ends", "starts", "moves"].map((name) => job(name)));
  await muster.settled(muster.control.commands.changeJob(ADA, "moves", { queue: "other" }));
  await muster.act("suspend", "moves");
  await muster.finish("ends");
  const expected = {
    runningJobs: 1,
    waitingJobs: 0,
    jobs: { Running: 1, Suspended: 1 },
    longestWaiting: [],
    users: [
      { queue: "default", user: "ada", runningJobs: 1, waitingJobs: 0, swarms: 0, measuredGpus: 0, used: { cpu: "1" } },
      { queue: "other", user: "ada", runningJobs: 0, waitingJobs: 0, swarms: 0, measuredGpus: 0, used: {} },
    ],
  };
  expect(await muster.control.insights.summary(ADA)).toEqual(expected);
  await muster.restart();
  expect(await muster.control.insights.summary(ADA)).toEqual(expected);
});

/** Goes forwards through a list, and checks that each page's position leads back to the page before. */
async function offsetsOf(list: (query: object) => Promise<object>) {
  const found: string[] = [];
  for (let [cursor, previous] = []; found.length === 0 || cursor; ) {
    const { next, position } = await list({ limit: 2, count: true, cursor });
    expect(position.previous).toBe(previous);
    found.push(`${position.offset}/${position.total}`);
    [cursor, previous] = [next, cursor];
  }
  return found;
}

test("a counted page says where it stands, in lists of jobs, events, names, and tasks with a record and without", async () => {
  const { muster } = await countedRig(3);
  const { reads } = muster.control;
  await muster.submit("study", { matrix: { seed: "1..7" } });
  await muster.submitAll(["a", "b", "c", "d"].map((name) => job(name)));
  await muster.apply(...["p", "q", "r", "s"].map((name) => ({ kind: "Queue", metadata: { name } })));
  expect(await offsetsOf((page) => reads.jobs(ADA, page))).toEqual(["0/5", "2/5", "4/5"]);
  expect(await offsetsOf((page) => reads.jobs(ADA, { ...page, state: "queued" }))).toEqual(["0/4", "2/4"]);
  expect(await offsetsOf((page) => reads.queues(ADA, page))).toEqual(["0/5", "2/5", "4/5"]);
  expect(await offsetsOf((page) => reads.events(ADA, { ...page, kind: "Queue" }))).toEqual(["0/5", "2/5", "4/5"]);
  expect(await offsetsOf((page) => reads.tasks(ADA, { ...page, job: "study" }))).toEqual(["0/7", "2/7", "4/7", "6/7"]);
  expect(await reads.jobs(ADA, { limit: 2 })).not.toHaveProperty("position");
});

test.each([
  [LIMITS.countedItems, undefined],
  [1_000_000, true],
])("a count of %i tasks stops at its limit, and says whether there are more", async (size, hasMore) => {
  const { muster } = await countedRig(1);
  await muster.submit("study", { matrix: { seed: `1..${size}` } });
  const { position } = await muster.control.reads.tasks(ADA, { job: "study", limit: 2, count: true });
  expect(position).toEqual({ offset: 0, total: LIMITS.countedItems, hasMore });
});
