import { expect, onTestFinished, test } from "vitest";
import { Changes } from "../../../src/store/changes.ts";
import { lastNumberIn } from "../../../src/store/job-numbers.ts";
import { FORMAT_VERSION, MIGRATIONS, migrate } from "../../../src/store/migrations.ts";
import { linkRetries } from "../../../src/store/retries-migration.ts";
import { Store } from "../../../src/store/store.ts";
import { type Create, openEmpty, withJobs } from "./stores.ts";

export function migrations(create: Create) {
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

  test("links the retries that an earlier version made, and the jobs in which their tasks succeeded", async () => {
    const { database, store } = await openEmpty(create);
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

  test("finds a job's dependents, also those from before it kept them", async () => {
    const database = await create();
    onTestFinished(() => database.destroy());
    await migrate(database, MIGRATIONS.slice(0, 3));
    const body = JSON.stringify({ spec: { groups: [], after: [{ job: "j0" }, { job: "j0" }] } });
    await database.insertInto("job_definitions").values({ job: "old", body }).execute();
    const store = await Store.open(database);
    // An update writes a definition again.
    for (const _ of [1, 2]) await store.prepare(Object.assign(withJobs({}, { after: ["j0", "j0"] }), { events: [] }))();
    expect((await store.history.dependents(["j0"], 9)).sort()).toEqual(["j1", "old"]);
    const changes = new Changes();
    changes.jobs.set("j1", undefined);
    await store.prepare(changes)();
    expect(await store.history.dependents(["j0"], 9)).toEqual(["old"]);
  });

  test("undoes a migration that fails, and refuses a newer format", async () => {
    const { database } = await openEmpty(create);
    const applied = Array(FORMAT_VERSION).fill(() => Promise.reject(new Error("ran twice")));
    const addTable = (db) => db.schema.createTable("later").addColumn("a", "text").execute();
    await expect(migrate(database, [...applied, addTable, () => Promise.reject(new Error("broke"))])).rejects.toThrow(
      "broke",
    );
    await migrate(database, [...applied, addTable]);
    await expect(Store.open(database)).rejects.toThrow(`has format ${FORMAT_VERSION + 1}`);
  });
}
