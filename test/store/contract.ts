import { describe, expect, onTestFinished, test } from "vitest";
import { parseSelector } from "../../src/model/selector.ts";
import { Changes } from "../../src/store/changes.ts";
import { FORMAT_VERSION, migrate } from "../../src/store/migrations.ts";
import { Store } from "../../src/store/store.ts";
import type { Database } from "../../src/store/tables.ts";

function withJobs(...jobs: object[]) {
  const changes = new Changes();
  for (const [at, { labels, ...fields }] of jobs.entries()) {
    const id = `j${at}`;
    const record = {
      id,
      arrival: at + 1,
      name: id,
      owner: "ada",
      queue: "q",
      state: "New",
      createdAtMs: at,
      ...fields,
    };
    changes.jobs.set(id, record);
    changes.definitions.set(id, { labels });
    changes.events.push({ id: at + 1, atMs: at, kind: "Job", name: id, job: id, event: "Created" });
  }
  return changes;
}

/** What the store must do on every database. `create` gives an empty one. */
export function storeContract(name: string, create: () => Database) {
  async function open() {
    const database = create();
    onTestFinished(() => database.destroy());
    return { database, store: await Store.open(database) };
  }
  const ids = async (store: Store, filter = {}) =>
    (await store.history.jobs({ limit: 10_000, ...filter })).map(({ record }) => record.id);

  describe(`the store on ${name}`, () => {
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
