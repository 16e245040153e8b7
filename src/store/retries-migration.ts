import { sql } from "kysely";
import type { Database } from "./tables.ts";

const PAGE = 1000;

/** Links each job to its newest retry, and each retried array to the jobs in which its other tasks succeeded. */
export async function linkRetries(db: Database): Promise<void> {
  const read = async (id: string) => {
    const row = await db.selectFrom("jobs").select("body").where("id", "=", id).executeTakeFirst();
    return row && JSON.parse(row.body);
  };
  const write = (record: { id: string }) =>
    db
      .updateTable("jobs")
      .set({ body: JSON.stringify(record) })
      .where("id", "=", record.id)
      .execute();
  const retries = db
    .selectFrom("jobs")
    .innerJoin("job_definitions", "job_definitions.job", "jobs.id")
    .select(["jobs.arrival", "jobs.body", "job_definitions.body as definition"])
    .where("retry_of", "is not", null);
  for (let cursor: number | undefined = 0; cursor !== undefined; ) {
    const page: { arrival: number; body: string; definition: string }[] = await retries
      .where("arrival", ">", cursor)
      .orderBy("arrival")
      .limit(PAGE)
      .execute();
    for (const { body, definition } of page) {
      const retry = JSON.parse(body);
      const old = await read(retry.retryOf);
      if (!old) continue;
      await write({ ...old, retriedBy: retry.id });
      if (JSON.parse(definition).succeeded) await write({ ...retry, continues: [...(old.continues ?? []), old.id] });
    }
    cursor = page[PAGE - 1]?.arrival;
  }
}

/**
 * Finds the later attempts of a task, by its id less the attempt. Most tasks have only a first attempt, which is left
 * out, so that the index costs their commits nothing.
 */
export async function indexLaterAttempts(db: Database): Promise<void> {
  await sql`create index tasks_by_later_attempt on tasks (rtrim(id, '0123456789'), arrival) where id not like '%-1'`.execute(
    db,
  );
}
