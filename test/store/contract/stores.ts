import { onTestFinished } from "vitest";
import { Changes } from "../../../src/store/changes.ts";
import { Store } from "../../../src/store/store.ts";
import type { Database } from "../../../src/store/tables.ts";

export type Create = () => Database | Promise<Database>;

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

export async function openEmpty(create: Create) {
  const database = await create();
  onTestFinished(() => database.destroy());
  return { database, store: await Store.open(database) };
}

export async function ids(store: Store, filter = {}) {
  return (await store.history.jobs({ limit: 10_000, ...filter })).map(({ record }) => record.id);
}
