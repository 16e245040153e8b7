import { batches, type Database } from "./tables.ts";

const PAGE = 1000;

/** Lets `after` be followed backwards, from a job to those that waited for it. */
export async function addDependencies(db: Database): Promise<void> {
  await db.schema
    .createTable("job_dependencies")
    .addColumn("job", "text", (column) => column.notNull())
    .addColumn("awaited", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("job_dependencies_key", ["job", "awaited"])
    .execute();
  await db.schema.createIndex("job_dependencies_by_awaited").on("job_dependencies").column("awaited").execute();
  const waiting = db.selectFrom("job_definitions").selectAll().where("body", "like", '%"after":%');
  for (let cursor: string | undefined = ""; cursor !== undefined; ) {
    const page: { job: string; body: string }[] = await waiting
      .where("job", ">", cursor)
      .orderBy("job")
      .limit(PAGE)
      .execute();
    const rows = page.flatMap(({ job, body }) => {
      const after: { job: string }[] = JSON.parse(body).spec.after ?? [];
      return [...new Set(after.map((entry) => entry.job))].map((awaited) => ({ job, awaited }));
    });
    for (const batch of batches(rows)) await db.insertInto("job_dependencies").values(batch).execute();
    cursor = page[PAGE - 1]?.job;
  }
}
