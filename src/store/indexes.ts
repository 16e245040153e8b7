import { sql } from "kysely";
import type { Database } from "./tables.ts";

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
