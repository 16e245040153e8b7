import { randomUUID } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { parseSelector } from "../../../src/model/selector.ts";
import { Changes } from "../../../src/store/changes.ts";
import { copyDatabase } from "../../../src/store/copy.ts";
import { TextWrites } from "../../../src/store/shared-texts.ts";
import { openSqlite } from "../../../src/store/sqlite.ts";
import { Store } from "../../../src/store/store.ts";
import { type Create, ids, openEmpty, withJobs } from "./stores.ts";

export function commits(create: Create) {
  test("loads only live work", async () => {
    const { store } = await openEmpty(create);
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

  test("keeps each piece of measurements as it was last written, until its job is deleted", async () => {
    const { store } = await openEmpty(create);
    const pieces = Array.from({ length: 300 }, (_, at) => ({
      job: "j0",
      group: "main",
      fromMs: 2e12 + at,
      steps: "[]",
    }));
    const write = (changes: Changes, ...some: typeof pieces) => {
      for (const piece of some) changes.measurements.set(`${piece.group} ${piece.fromMs}`, piece);
      return store.prepare(changes)();
    };
    await write(withJobs({ state: "Completed" }), ...pieces, { ...pieces[0], group: "other" });
    pieces[299].steps = "[[1,0]]";
    await write(new Changes(), pieces[299]);
    expect(await store.history.measurements("j0", "main")).toEqual(pieces);
    const deletion = new Changes();
    deletion.jobs.set("j0", undefined);
    await write(deletion, pieces[0]);
    expect(await store.history.measurements("j0", "main")).toEqual([]);
  });

  test("loads the live jobs of all states in order, across pages", async () => {
    const { store } = await openEmpty(create);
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
    const { database, store } = await openEmpty(create);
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

  test("keeps each collection's records apart, and replaces and deletes them by name", async () => {
    const { store } = await openEmpty(create);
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
    const { store } = await openEmpty(create);
    const changes = withJobs(...Array(5000).fill({}));
    const write = store.prepare(changes);
    changes.jobs.get("j0").state = "Running";
    await write();
    expect(await ids(store, { states: ["New"] })).toHaveLength(5000);
  });

  test("writes all of a commit or none", async () => {
    const { store } = await openEmpty(create);
    const changes = withJobs({}, {});
    changes.events.push(changes.events[0]);
    await expect(store.prepare(changes)()).rejects.toThrow();
    expect(await ids(store)).toEqual([]);
    await store.prepare(withJobs({}, {}))();
    expect(await ids(store)).toEqual(["j1", "j0"]);
  });

  test("writes a commit once, though it is tried again because its answer was lost", async () => {
    const { store } = await openEmpty(create);
    const write = store.prepare(withJobs({}, {}));
    await write();
    await write();
    expect(await store.history.events({ limit: 9 }, "asc")).toHaveLength(2);
  });

  test("stays with its writer if a successor does not confirm", async () => {
    const { database, store } = await openEmpty(create);
    await expect(Store.open(database, () => Promise.reject(new Error("too late")))).rejects.toThrow("too late");
    await store.prepare(withJobs({}))();
    expect(await ids(store)).toEqual(["j0"]);
  });

  test("keeps any text whole, and takes any in a filter", async () => {
    const { store } = await openEmpty(create);
    const message = "nul \0, half \ud83d, and \\u0000";
    await store.prepare(withJobs({ message, owner: "a\0b" }, {}))();
    expect(await store.history.jobs({ owner: "a\0b", limit: 9 })).toMatchObject([
      { record: { message, owner: "a\0b" } },
    ]);
    expect(await ids(store, { states: [] })).toEqual([]);
  });

  test("is copied whole to SQLite and back, and never over one that is in use", async () => {
    const { database, store } = await openEmpty(create);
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
    const { database, store } = await openEmpty(create);
    const successor = await Store.open(database);
    await expect(store.prepare(withJobs({}))()).rejects.toThrow("another server has taken over");
    expect([await ids(successor), successor.installation]).toEqual([[], store.installation]);
  });

  test("deletes all of a job but its last event, so that event ids never go back", async () => {
    const { store } = await openEmpty(create);
    await store.prepare(withJobs({}, {}))();
    const changes = new Changes();
    changes.jobs.set("j1", undefined);
    changes.events.push({ id: 3, atMs: 0, kind: "Job", name: "j1", job: "j1", event: "Deleted" });
    await store.prepare(changes)();
    expect((await store.history.events({ limit: 9 }, "asc")).map(({ id }) => id)).toEqual([1, 3]);
    expect(await ids(store)).toEqual(["j0"]);
  });
}
