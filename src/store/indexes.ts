import { type RawBuilder, sql } from "kysely";
import { type Database, isSqlite } from "./tables.ts";

/**
 * The migration that adds indexes for lists. Without them, one user's jobs, or one queue's events, are found by reading
 * everyone's.
 */
export async function addListIndexes(db: Database): Promise<void> {
  await db.schema
    .createIndex("jobs_by_owner_state_arrival")
    .on("jobs")
    .columns(["owner", "state", "arrival"])
    .execute();
  await db.schema
    .createIndex("events_of_no_job")
    .on("events")
    .columns(["kind", "name", "id"])
    .where(sql.ref("job"), "is", null)
    .execute();
}

/** A job's queue as its index has it: in the order of bytes, where the queues below one come together. */
export function filedQueue(db: Database): RawBuilder<string> {
  return isSqlite(db) ? sql`queue` : sql`queue collate "C"`;
}

export async function indexQueues(db: Database): Promise<void> {
  await sql`create index jobs_by_queue_state_arrival on jobs (${filedQueue(db)}, state, arrival)`.execute(db);
}
