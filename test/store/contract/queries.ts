import { expect, test } from "vitest";
import { parseSelector } from "../../../src/model/selector.ts";
import { Changes } from "../../../src/store/changes.ts";
import { History } from "../../../src/store/history.ts";
import { BATCH_ROWS, CHUNK_ROWS, collect } from "../../../src/store/scan.ts";
import { Traffic } from "../traffic.ts";
import { type Create, ids, openEmpty, withJobs } from "./stores.ts";

export function queries(create: Create) {
  test("finds the jobs that hold numbers, and none for a number between two", async () => {
    const { store } = await openEmpty(create);
    const far = 2 ** 40;
    await store.prepare(withJobs({ number: 1 }, { number: 5, lastNumber: 9 }, { number: far, owner: "bo" }))();
    expect(await ids(store, { numbers: [0, 2, 4, 10, far + 1] })).toEqual([]);
    expect(await ids(store, { numbers: [9, 5, 7, far] })).toEqual(["j2", "j1"]);
    expect(await ids(store, { numbers: Array.from({ length: 1000 }, (_, at) => at), limit: 1 })).toEqual(["j1"]);
    expect(await ids(store, { numbers: [1, far], owner: "bo" })).toEqual(["j2"]);
    expect(await ids(store, { search: `${far}` })).toEqual(["j2"]);
  });

  test("finds all since a time without reading what is far older, though a clock was set back", async () => {
    const { database, store } = await openEmpty(create);
    const changes = new Changes();
    const count = 3 * CHUNK_ROWS;
    for (let id = 1; id <= count; id++) {
      changes.events.push({ id, atMs: (id > count - 50 ? id - 200 : id) * 1000, kind: "Job", name: "n", event: "E" });
    }
    await store.prepare(changes)();
    const traffic = new Traffic();
    const history = new History(database.withPlugin(traffic));
    const events = await history.events({ sinceMs: (count - 100) * 1000, limit: 999 }, "desc");
    expect(events.map(({ id }) => count - id)).toEqual(Array.from({ length: 51 }, (_, at) => 50 + at));
    // Only a search that goes on past a chunk learns where that chunk ends.
    expect(traffic.rows.filter((row) => "end" in row)).toEqual([]);
  });

  test("adds up the part of each task that lies in a range, across pages, and keeps it when the job goes", async () => {
    const { store } = await openEmpty(create);
    const at = (ms: number) => 1_800_000_000_000 + ms;
    const changes = withJobs({ state: "Completed" });
    const add = (id: number, owner: string, from: number, to: number) =>
      changes.taskUsage.push({ id, queue: "q", owner, fromMs: at(from), toMs: at(to), held: '{"cpu":1}' });
    for (let id = 1; id <= 4500; id++) add(id * 7, "inside", 120, 130);
    add(40_001, "before", 0, 100);
    add(40_002, "across the start", 50, 110);
    add(40_003, "across the end", 180, 900);
    add(40_004, "around", 0, 900);
    add(40_005, "after", 200, 300);
    add(40_006, "ended later", 120, 130);
    Object.assign(changes.taskUsage.at(-3), { measuredGpuMs: 9e12, idleGpuMs: 450 });
    await store.prepare(changes)();
    const deletion = new Changes();
    deletion.jobs.set("j0", undefined);
    await store.prepare(deletion)();

    const [sums, pages] = [{}, []];
    for await (const page of store.history.allocatedTimes({ sinceMs: at(100), untilMs: at(200), lastId: 40_005 })) {
      pages.push(page);
      for (const { owner, ms } of page) sums[owner] = (sums[owner] ?? 0) + ms;
    }
    expect(sums).toEqual({ inside: 45_000, "across the start": 10, "across the end": 20, around: 100 });
    expect(pages).toHaveLength(3);
    const measured = pages.flat().filter((row) => "measuredGpuMs" in row);
    expect(measured).toMatchObject([{ owner: "around", measuredGpuMs: 1e12, idleGpuMs: 50 }]);
  });

  test("tells a task's last attempt from those before it", async () => {
    const { store } = await openEmpty(create);
    const changes = withJobs({});
    const attempts = ["main-1-1", "main-11-1", "main-1-2", "main-1-11", "main-2-21", "main2-1-1"];
    for (const [at, name] of attempts.entries())
      changes.tasks.add({ id: `j0-${name}`, job: "j0", arrival: at + 1, createdAtMs: 0, state: "Failed" });
    await store.prepare(changes)();
    const last = await store.history.tasks({ states: ["Failed"], unlessFollowedBy: "any", limit: 9 });
    expect(last.map(({ id }) => id.slice(3))).toEqual(["main-11-1", "main-1-11", "main-2-21", "main2-1-1"]);
  });

  test("finds the last attempt of a task that has a log, unless a later one is in another state", async () => {
    const { store } = await openEmpty(create);
    const changes = withJobs({});
    const attempts = [
      ["main-0-1", "Failed", 1],
      ["main-1-1", "Failed", 1],
      ["main-0-2", "Failed", 1],
      ["main-1-2", "Pending", undefined],
    ];
    for (const [at, [name, state, boundAtMs]] of attempts.entries())
      changes.tasks.add({ id: `j0-${name}`, job: "j0", arrival: at + 1, createdAtMs: 0, state, boundAtMs });
    await store.prepare(changes)();
    const found = async (filter) =>
      (await store.history.tasks({ job: "j0", unlessFollowedBy: "bound", ...filter, limit: 9 })).map(({ id }) => id);
    expect(await found({})).toEqual(["j0-main-1-1", "j0-main-0-2", "j0-main-1-2"]);
    expect(await found({ states: ["Failed"] })).toEqual(["j0-main-0-2"]);
    expect(await found({ name: "main-0", unlessFollowedBy: undefined })).toEqual(["j0-main-0-1", "j0-main-0-2"]);
  });

  test("takes filters as text, never as patterns or SQL", async () => {
    const { store } = await openEmpty(create);
    const odd = "'; drop table jobs; -- é🙂";
    const jobs = [
      { queue: "a_b", labels: { k: odd } },
      { queue: "a_b.c", labels: { k: "2" } },
      { queue: "aXb.c" },
      { queue: "a_bc" },
    ];
    await store.prepare(withJobs(...jobs))();
    expect(await ids(store, { queue: "a_b" })).toEqual(["j1", "j0"]);
    const labelled = (selector: string) => ids(store, { labels: parseSelector(selector) });
    expect(await labelled(`k=${odd}`)).toEqual(["j0"]);
    expect(await labelled("k,k!=2")).toEqual(["j0"]);
    expect(await labelled("!k")).toEqual(["j3", "j2"]);
  });

  test("searches names, owners and the starts of ids, with no wildcards", async () => {
    const { store } = await openEmpty(create);
    await store.prepare(withJobs({ name: "Train_7b" }, { name: "train-7b" }, { name: "x", owner: "trainer!" }))();
    expect(await ids(store, { search: "TRAIN" })).toEqual(["j2", "j1", "j0"]);
    expect(await ids(store, { search: "n_7" })).toEqual(["j0"]);
    expect(await ids(store, { search: "!" })).toEqual(["j2"]);
    expect(await ids(store, { search: "j1" })).toEqual(["j1"]);
    expect(await ids(store, { search: "%" })).toEqual([]);
    expect(await ids(store, { search: " ada  -7 " })).toEqual(["j1"]);
  });

  test("tells nodes of one name apart by their clusters, whatever else a task's record says", async () => {
    const { store } = await openEmpty(create);
    const changes = withJobs({}, {});
    const rest = {
      createdAtMs: 0,
      state: "Failed",
      node: "n1",
      parameters: { cluster: "east" },
      message: "\0 \\u \ud800",
    };
    for (const [at, cluster] of ["east", "west"].entries())
      changes.tasks.add({ id: `j${at}-main-0-1`, job: `j${at}`, arrival: at + 1, ...rest, cluster });
    await store.prepare(changes)();
    expect(await ids(store, { node: "n1" })).toEqual(["j1", "j0"]);
    expect(await ids(store, { node: "east/n1" })).toEqual(["j0"]);
    expect(await store.history.tasks({ node: "west/n1", limit: 9 })).toMatchObject([{ job: "j1" }]);
    expect(await collect(store.history.jobKeys({ node: "west/n1", limit: 1 }))).toEqual([2]);
  });

  test("names each owner once, across batches", async () => {
    const { store } = await openEmpty(create);
    expect(await collect(store.history.scanOwners())).toEqual([]);
    const owners = Array.from({ length: 2 * BATCH_ROWS }, (_, at) => `user${1000 + at}`);
    await store.prepare(withJobs(...[...owners, ...owners].map((owner) => ({ owner, state: "Completed" }))))();
    expect(await collect(store.history.scanOwners())).toEqual(owners);
    expect(await collect(store.history.scanOwners(owners.at(-2)))).toEqual(owners.slice(-1));
  });

  test("finds what is rare on both sides of a stretch's end, once each, in order and by pages", async () => {
    const { store } = await openEmpty(create);
    const last = 2 * CHUNK_ROWS;
    const rare = [last, CHUNK_ROWS + 1, CHUNK_ROWS, CHUNK_ROWS - 1, 1, 0];
    const jobs = Array.from({ length: last + 1 }, (_, at) => (rare.includes(at) ? { queue: "rare" } : {}));
    const changes = withJobs(...jobs);
    for (const at of rare) changes.events[at].name = "rare";
    await store.prepare(changes)();
    const expected = rare.map((at) => `j${at}`);
    expect(await ids(store, { queue: "rare" })).toEqual(expected);
    expect(await ids(store, { queue: "rare", owner: "ada", states: ["New", "Failed"] })).toEqual(expected);
    expect(await ids(store, { queue: "rare", limit: 3 })).toEqual(expected.slice(0, 3));
    expect(await ids(store, { queue: "rare", limit: 2, cursor: CHUNK_ROWS + 1 })).toEqual(expected.slice(3, 5));
    const events = await store.history.events({ name: "rare", limit: 10 }, "asc");
    expect(events.map(({ job }) => job)).toEqual(expected.toReversed());
  });

  test("finds a queue's jobs in order, with those below it and none of a queue whose name begins alike", async () => {
    const { store } = await openEmpty(create);
    const queues = ["ml", "ml-ops", "ml", "mlx.a", "mlx", "ml0", "ML.a", "mlx.a.b", "ml"];
    await store.prepare(withJobs(...queues.map((queue, at) => ({ queue, state: at % 4 ? "Completed" : "New" }))))();
    expect(await ids(store, { queue: "ml" })).toEqual(["j8", "j2", "j0"]);
    expect(await ids(store, { queue: "ml", states: ["New"], limit: 1, cursor: 9 })).toEqual(["j0"]);
    expect(await ids(store, { queue: "mlx" })).toEqual(["j7", "j4", "j3"]);
    expect(await ids(store, { queue: "mlx.a.b" })).toEqual(["j7"]);
  });
}
