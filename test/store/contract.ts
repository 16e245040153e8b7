import { randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseSelector } from "../../src/model/selector.ts";
import { Changes } from "../../src/store/changes.ts";
import { copyDatabase } from "../../src/store/copy.ts";
import { History } from "../../src/store/history.ts";
import { lastNumberIn } from "../../src/store/job-numbers.ts";
import { FORMAT_VERSION, MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { linkRetries } from "../../src/store/retries-migration.ts";
import { CHUNK_ROWS } from "../../src/store/scan.ts";
import { TextWrites } from "../../src/store/shared-texts.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";
import type { Database } from "../../src/store/tables.ts";
import { Traffic } from "./traffic.ts";

export function withJobs(...jobs: object[]) {
  const changes = new Changes();
  for (const [at, { labels, after, env, ...fields }] of jobs.entries()) {
    const id = `j${at}`;
    const record = {
      id,
      arrival: at + 1,
      number: at + 1,
      name: id,
      owner: "ada",
      queue: "q",
      state: "New",
      createdAtMs: at,
      ...fields,
    };
    changes.jobs.set(id, record);
    changes.definitions.set(id, { labels, spec: { groups: [{ env }], after: after?.map((job) => ({ job })) } });
    changes.events.push({ id: at + 1, atMs: at, kind: "Job", name: id, job: id, event: "Created" });
  }
  return changes;
}

/** What the store must do on every database. `create` gives an empty one. */
export function storeContract(name: string, create: () => Database | Promise<Database>) {
  async function open() {
    const database = await create();
    onTestFinished(() => database.destroy());
    return { database, store: await Store.open(database) };
  }
  const ids = async (store: Store, filter = {}) =>
    (await store.history.jobs({ limit: 10_000, ...filter })).map(({ record }) => record.id);

  describe(`the store on ${name}`, () => {
    test("finds the jobs that hold numbers, and none for a number between two", async () => {
      const { store } = await open();
      const far = 2 ** 40;
      await store.prepare(withJobs({ number: 1 }, { number: 5, lastNumber: 9 }, { number: far, owner: "bo" }))();
      expect(await ids(store, { numbers: [0, 2, 4, 10, far + 1] })).toEqual([]);
      expect(await ids(store, { numbers: [9, 5, 7, far] })).toEqual(["j2", "j1"]);
      expect(await ids(store, { numbers: Array.from({ length: 1000 }, (_, at) => at), limit: 1 })).toEqual(["j1"]);
      expect(await ids(store, { numbers: [1, far], owner: "bo" })).toEqual(["j2"]);
      expect(await ids(store, { search: `${far}` })).toEqual(["j2"]);
    });

    test("numbers the jobs of format 13 across pages, and the tasks of those with indexes", async () => {
      const database = await create();
      onTestFinished(() => database.destroy());
      await migrate(database, MIGRATIONS.slice(0, 13));
      const counting = Array.from({ length: 300 }, (_, at) => at);
      const columns = { name: "n", owner: "ada", queue: "q", state: "Completed", created_at: 0 };
      const jobs = counting.map((at) => ({ id: `j${at}`, arrival: 7 * at + 1 }));
      const specOf = (id: string) => (id === "j1" ? { groups: [], indexes: "3,10-309" } : { groups: [] });
      const tasks = counting.map((at) => ({ id: `j1-main-${at + 10}-1`, arrival: at + 1, job: "j1" }));
      const rows = {
        jobs: jobs.map((job) => ({ ...job, ...columns, body: JSON.stringify(job) })),
        job_definitions: jobs.map(({ id }) => ({ job: id, body: JSON.stringify({ spec: specOf(id) }) })),
        tasks: tasks.map((task, at) => ({
          ...task,
          state: "Completed",
          created_at: 0,
          body: JSON.stringify({ ...task, index: at + 10 }),
        })),
      };
      for (const [table, values] of Object.entries(rows)) await database.insertInto(table).values(values).execute();
      const store = await Store.open(database);
      expect(
        (await store.history.jobs({ numbers: [1, 302, 303, 600], limit: 9 })).map(({ record }) => record),
      ).toMatchObject([
        { id: "j299", number: 600 },
        { id: "j2", number: 303 },
        { id: "j1", number: 2, lastNumber: 302 },
        { id: "j0", number: 1 },
      ]);
      expect(await store.history.lastAttempt("j1", "main-309")).toMatchObject({ number: 302 });
      expect(lastNumberIn((await store.load()).collections)).toBe(600);
    });

    test("outlines the long jobs of format 14, and finds when their tasks ended", async () => {
      const database = await create();
      onTestFinished(() => database.destroy());
      await migrate(database, MIGRATIONS.slice(0, 14));
      const definitions = [10, 3000, 5 * 2 ** 20, 3000].map((length) => ({
        caller: { encryptedEnv: "secret" },
        spec: { groups: [{ name: "main", command: ["work", "\0"], env: { A: "a".repeat(length) } }] },
      }));
      for (const [at, definition] of definitions.entries()) {
        const [id, columns] = [`j${at}`, { arrival: at + 1, state: at < 3 ? "Failed" : "Bound", created_at: 0 }];
        const task = { id, message: '\0 "finishedAtMs":1', finishedAtMs: at < 3 ? 2e12 + at + 0.5 : undefined };
        const rows = {
          jobs: { ...columns, id, name: id, owner: "ada", queue: "q", body: JSON.stringify({ id }) },
          job_definitions: { job: id, body: JSON.stringify(definition) },
          tasks: { ...columns, id, job: "j0", body: JSON.stringify(task) },
        };
        for (const [table, row] of Object.entries(rows)) await database.insertInto(table).values(row).execute();
      }
      const { history } = await Store.open(database);
      const found = (await history.jobs({ limit: 9 }, "outline")).reverse();
      const outline = { spec: { groups: [{ name: "main" }] } };
      expect(found.map(({ definition }) => definition)).toEqual([definitions[0], outline, outline, outline]);
      const { spec } = (await history.fill(found[2], ["variables", "commands"])).definition;
      expect(spec.groups).toEqual([{ name: "main", command: ["work", "\0"], env: { A: "" } }]);
      expect((await history.fill(found[2], "whole")).definition).toEqual(definitions[2]);
      const tasks = async (filter) => (await history.tasks({ ...filter, limit: 9 })).map(({ id }) => id);
      expect(await tasks({ job: "j0", endedSinceMs: 2e12 + 1 })).toEqual(["j1", "j2"]);
      expect(await tasks({ states: ["Bound"] })).toEqual(["j3"]);
    });

    test("finds all since a time without reading what is far older, though a clock was set back", async () => {
      const { database, store } = await open();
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
      const { store } = await open();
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

    test("loads only live work", async () => {
      const { store } = await open();
      const changes = withJobs({ state: "Completed" }, { state: "Running" });
      const task = { job: "j1", createdAtMs: 0 };
      changes.tasks.add({ ...task, id: "old", arrival: 1, state: "Failed" });
      changes.tasks.add({ ...task, id: "new", arrival: 2, state: "Bound" });
      await store.prepare(changes)();
      expect(await store.load()).toMatchObject({
        jobs: [{ record: { id: "j1" }, tasks: [{ id: "new" }] }],
        lastEventId: 2,
      });
    });

    test("loads the live jobs of all states in order, across pages", async () => {
      const { store } = await open();
      const states = Array.from({ length: 1100 }, (_, at) => (at % 20 === 0 ? "Running" : "Accepted"));
      const changes = withJobs(...states.map((state) => ({ state })));
      const long = { spec: { groups: [{ command: ["x".repeat(50_000)] }] } };
      changes.definitions.set("j7", long);
      await store.prepare(changes)();
      const { jobs } = await store.load();
      expect(jobs.map(({ record }) => record.id)).toEqual(states.map((_, at) => `j${at}`));
      expect(jobs[7].definition).toEqual(long);
    });

    test("stores a long variable once, gives it back whole, and deletes it with the last job that has it", async () => {
      const { database, store } = await open();
      const [common, own] = ["\0\ud800".repeat(15_000), "o".repeat(2000)];
      const envs = [{ A: "short", COMMON: common, OWN: own }, { SAME: common }, { SAME: common }];
      const commit = (change: (changes: Changes) => void) => {
        const changes = new Changes();
        change(changes);
        return store.prepare(changes)();
      };
      const texts = async () => (await database.selectFrom("texts").select("digest").execute()).length;
      const envsOf = (jobs) => jobs.map(({ definition }) => definition.spec.groups[0].env);
      await store.prepare(withJobs(...envs.map((env) => ({ env: { ...env } }))))();
      expect(await texts()).toBe(2);

      // Other texts push these out of memory.
      const forget = () =>
        new TextWrites().detach("", { spec: { groups: [{ env: { A: randomUUID().repeat(1 << 18) } }] } });
      forget();
      expect(envsOf((await store.load()).jobs)).toEqual(envs);
      forget();
      expect(envsOf(await store.history.jobsById(["j0", "j1", "j2"]))).toEqual(envs);
      const [outline] = await store.history.jobsById(["j0"], "outline");
      expect(envsOf([outline, await store.history.fill(outline, "whole")])).toEqual([undefined, envs[0]]);

      await commit(({ definitions }) => definitions.set("j0", { spec: { groups: [{ env: { COMMON: common } }] } }));
      expect(await texts()).toBe(1);
      await commit(({ jobs }) => jobs.set("j0", undefined).set("j1", undefined));
      expect(await texts()).toBe(1);
      await commit(({ jobs }) => jobs.set("j2", undefined));
      expect(await texts()).toBe(0);
    });

    test("tells a task's last attempt from those before it", async () => {
      const { store } = await open();
      const changes = withJobs({});
      const attempts = ["main-1-1", "main-11-1", "main-1-2", "main-1-11", "main-2-21", "main2-1-1"];
      for (const [at, name] of attempts.entries())
        changes.tasks.add({ id: `j0-${name}`, job: "j0", arrival: at + 1, createdAtMs: 0, state: "Failed" });
      await store.prepare(changes)();
      const last = await store.history.tasks({ states: ["Failed"], unlessFollowedBy: "any", limit: 9 });
      expect(last.map(({ id }) => id.slice(3))).toEqual(["main-11-1", "main-1-11", "main-2-21", "main2-1-1"]);
    });

    test("finds the last attempt of a task that has a log, unless a later one is in another state", async () => {
      const { store } = await open();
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

    test("links the retries that an earlier version made, and the jobs in which their tasks succeeded", async () => {
      const { database, store } = await open();
      const changes = withJobs({}, { retryOf: "j0" }, { retryOf: "j1" }, { retryOf: "deleted" });
      for (const id of ["j1", "j2"]) changes.definitions.get(id).succeeded = [[[0, 0]]];
      await store.prepare(changes)();
      await linkRetries(database);
      const records = (await store.history.jobs({ limit: 9 })).map(({ record }) => record).reverse();
      expect(records.map(({ retriedBy, continues }) => [retriedBy, continues])).toEqual([
        ["j1", undefined],
        ["j2", ["j0"]],
        [undefined, ["j0", "j1"]],
        [undefined, undefined],
      ]);
    });

    test("keeps each collection's records apart, and replaces and deletes them by name", async () => {
      const { store } = await open();
      const [cups, jars] = [{ kind: "cup" }, { kind: "jar" }];
      const [first, second] = [new Changes(), new Changes()];
      for (const name of ["a", "b", "c"])
        for (const collection of [cups, jars]) first.collections.set(collection, name, { name });
      second.collections.set(cups, "a", undefined);
      second.collections.set(cups, "b", { name: "b", full: true });
      await store.prepare(first)();
      await store.prepare(second)();
      const { collections } = await store.load();
      expect(collections.all(cups)).toEqual([{ name: "b", full: true }, { name: "c" }]);
      expect(collections.all(jars)).toEqual([{ name: "a" }, { name: "b" }, { name: "c" }]);
    });

    test("writes records as they were when the commit was prepared, however many", async () => {
      const { store } = await open();
      const changes = withJobs(...Array(5000).fill({}));
      const write = store.prepare(changes);
      changes.jobs.get("j0").state = "Running";
      await write();
      expect(await ids(store, { states: ["New"] })).toHaveLength(5000);
    });

    test("writes all of a commit or none", async () => {
      const { store } = await open();
      const changes = withJobs({}, {});
      changes.events.push(changes.events[0]);
      await expect(store.prepare(changes)()).rejects.toThrow();
      expect(await ids(store)).toEqual([]);
      await store.prepare(withJobs({}, {}))();
      expect(await ids(store)).toEqual(["j1", "j0"]);
    });

    test("writes a commit once, though it is tried again because its answer was lost", async () => {
      const { store } = await open();
      const write = store.prepare(withJobs({}, {}));
      await write();
      await write();
      expect(await store.history.events({ limit: 9 }, "asc")).toHaveLength(2);
    });

    test("stays with its writer if a successor does not confirm", async () => {
      const { database, store } = await open();
      await expect(Store.open(database, () => Promise.reject(new Error("too late")))).rejects.toThrow("too late");
      await store.prepare(withJobs({}))();
      expect(await ids(store)).toEqual(["j0"]);
    });

    test("keeps any text whole, and takes any in a filter", async () => {
      const { store } = await open();
      const message = "nul \0, half \ud83d, and \\u0000";
      await store.prepare(withJobs({ message, owner: "a\0b" }, {}))();
      expect(await store.history.jobs({ owner: "a\0b", limit: 9 })).toMatchObject([
        { record: { message, owner: "a\0b" } },
      ]);
      expect(await ids(store, { states: [] })).toEqual([]);
    });

    test("is copied whole to SQLite and back, and never over one that is in use", async () => {
      const { database, store } = await open();
      const changes = withJobs(...Array(1200).fill({ labels: { a: "1", b: "2" } }));
      changes.collections.set({ kind: "cup" }, "a", { name: "a" });
      changes.audit.push({ id: 7, atMs: 1, action: "apply", outcome: "done", objects: ["Queue/a_b"] });
      await store.prepare(changes)();
      const [file, back] = [openSqlite(":memory:"), await create()];
      onTestFinished(() => Promise.all([file.destroy(), back.destroy()]));
      await copyDatabase(database, file);
      await copyDatabase(file, back);
      const copy = await Store.open(back);
      expect([await copy.load(), copy.installation]).toEqual([await store.load(), store.installation]);
      expect((await copy.load()).collections.all({ kind: "cup" })).toEqual([{ name: "a" }]);
      expect(await ids(copy, { labels: parseSelector("a=1,b=2") })).toHaveLength(1200);
      const audited = (object: string) => copy.history.audit({ object, limit: 9 });
      expect([await audited("queue/a_b"), await audited("queue/a%")]).toEqual([changes.audit, []]);
      await expect(copyDatabase(file, back)).rejects.toThrow("restore into a new one");
    });

    test("refuses a writer that has been succeeded", async () => {
      const { database, store } = await open();
      const successor = await Store.open(database);
      await expect(store.prepare(withJobs({}))()).rejects.toThrow("another server has taken over");
      expect([await ids(successor), successor.installation]).toEqual([[], store.installation]);
    });

    test("takes filters as text, never as patterns or SQL", async () => {
      const { store } = await open();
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
      const { store } = await open();
      await store.prepare(withJobs({ name: "Train_7b" }, { name: "train-7b" }, { name: "x", owner: "trainer!" }))();
      expect(await ids(store, { search: "TRAIN" })).toEqual(["j2", "j1", "j0"]);
      expect(await ids(store, { search: "n_7" })).toEqual(["j0"]);
      expect(await ids(store, { search: "!" })).toEqual(["j2"]);
      expect(await ids(store, { search: "j1" })).toEqual(["j1"]);
      expect(await ids(store, { search: "%" })).toEqual([]);
    });

    test("finds what is rare on both sides of a stretch's end, once each, in order and by pages", async () => {
      const { store } = await open();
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

    test("finds a job's dependents, also those from before it kept them", async () => {
      const database = await create();
      onTestFinished(() => database.destroy());
      await migrate(database, MIGRATIONS.slice(0, 3));
      const body = JSON.stringify({ spec: { groups: [], after: [{ job: "j0" }, { job: "j0" }] } });
      await database.insertInto("job_definitions").values({ job: "old", body }).execute();
      const store = await Store.open(database);
      // An update writes a definition again.
      for (const _ of [1, 2])
        await store.prepare(Object.assign(withJobs({}, { after: ["j0", "j0"] }), { events: [] }))();
      expect((await store.history.dependents(["j0"], 9)).sort()).toEqual(["j1", "old"]);
      const changes = new Changes();
      changes.jobs.set("j1", undefined);
      await store.prepare(changes)();
      expect(await store.history.dependents(["j0"], 9)).toEqual(["old"]);
    });

    test("deletes all of a job but its last event, so that event ids never go back", async () => {
      const { store } = await open();
      await store.prepare(withJobs({}, {}))();
      const changes = new Changes();
      changes.jobs.set("j1", undefined);
      changes.events.push({ id: 3, atMs: 0, kind: "Job", name: "j1", job: "j1", event: "Deleted" });
      await store.prepare(changes)();
      expect((await store.history.events({ limit: 9 }, "asc")).map(({ id }) => id)).toEqual([1, 3]);
      expect(await ids(store)).toEqual(["j0"]);
    });

    test("undoes a migration that fails, and refuses a newer format", async () => {
      const { database } = await open();
      const applied = Array(FORMAT_VERSION).fill(() => Promise.reject(new Error("ran twice")));
      const create = (db) => db.schema.createTable("later").addColumn("a", "text").execute();
      await expect(migrate(database, [...applied, create, () => Promise.reject(new Error("broke"))])).rejects.toThrow(
        "broke",
      );
      await migrate(database, [...applied, create]);
      await expect(Store.open(database)).rejects.toThrow(`has format ${FORMAT_VERSION + 1}`);
    });
  });
}
