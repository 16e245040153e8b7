import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";

const source = { cluster: "east", namespace: "ns", kind: "Job", key: "k", ownerId: "owner" };

/** Writes jobs as format 10 had them, and gives what a server loads from that. */
async function upgraded(jobs: { definition?: object; record?: object }[]) {
  const database = openSqlite(":memory:");
  onTestFinished(() => database.destroy());
  await migrate(database, MIGRATIONS.slice(0, 10));
  for (const [arrival, { definition, record }] of jobs.entries()) {
    const columns = { id: `j${arrival}`, arrival, name: "n", owner: "ada", queue: "default", state: "Running" };
    const body = JSON.stringify({ ...columns, ended: {}, ...record });
    await database
      .insertInto("jobs")
      .values({ ...columns, created_at: 0, body })
      .execute();
    const written = JSON.stringify({ spec: { gang: "hard", groups: [] }, ...definition });
    await database.insertInto("job_definitions").values({ job: columns.id, body: written }).execute();
  }
  return (await (await Store.open(database)).load()).jobs;
}

test("each job gets the kind that its fields implied, and keeps those fields", async () => {
  const object = { groups: [], object: { kind: "PyTorchJob" } };
  const cases = [
    [{ labels: { swarm: "a", source: "b" } }, { kind: "batch" }],
    [{ source }, { kind: "pods" }],
    [{ spec: object }, { kind: "object" }],
    [{ spec: object, source }, { kind: "object" }],
    [{ swarm: { name: "s" } }, { kind: "swarm", requires: "swarms" }],
    [{ joint: { parties: ["lab"] } }, { kind: "joint" }],
    [{ part: { host: "lab" } }, { kind: "part" }],
  ];
  const jobs = await upgraded(cases.map(([definition]) => ({ definition })));
  expect(jobs.map(({ definition }) => definition)).toEqual(
    cases.map(([before, added]) => ({ spec: { gang: "hard", groups: [] }, ...before, ...added })),
  );
});

test("no job is passed over between pages", async () => {
  const jobs = await upgraded(Array(2001).fill({}));
  expect(jobs.filter(({ definition }) => definition.kind === "batch")).toHaveLength(2001);
});

test("an observed job keeps its placeholder, and the successes that format 1 only summed", async () => {
  const [room, tallies] = [{ heldSinceMs: 5, counts: [2] }, [{ gang: "g", succeeded: 1 }]];
  const ended = { Completed: 2 };
  const jobs = await upgraded([
    { definition: { source }, record: { room, ended } },
    { definition: { source }, record: { tallies, ended } },
    { definition: { source, spec: { gang: "none", groups: [] } }, record: { ended } },
  ]);
  expect(jobs.map(({ record }) => [record.placeholder, record.tallies])).toEqual([
    [room, [{ owner: "owner", succeeded: 2 }]],
    [undefined, tallies],
    [undefined, undefined],
  ]);
});
