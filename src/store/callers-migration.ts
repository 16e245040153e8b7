// Up to format 7, callers' environments were stored in clear. Encrypting them takes the home's key, and scrubbing the
// files cannot be done in a transaction, so the migration only notes that both are due.
import { sql } from "kysely";
import type { Caller } from "../model/schemas/job.ts";
import { encryptCaller, type Keyring } from "./callers.ts";
import { type Database, isSqlite } from "./tables.ts";

const DUE = { kind: "upgrade", name: "encrypt-callers" };
const PAGE = 500;

export async function noteClearCallers(db: Database): Promise<void> {
  const hasBeenUsed = await db.selectFrom("events").select("id").limit(1).executeTakeFirst();
  if (hasBeenUsed)
    await db
      .insertInto("shelves")
      .values({ ...DUE, body: "{}" })
      .execute();
}

/** Encrypts the environments that are stored in clear. It is safe to cut short, and goes on at the next start. */
export async function encryptClearCallers(db: Database, keyring: Keyring): Promise<void> {
  if (
    !(await db
      .selectFrom("shelves")
      .select("name")
      .where((is) => is.and(DUE))
      .executeTakeFirst())
  )
    return;
  const withCallers = db.selectFrom("job_definitions").selectAll().where("body", "like", '%"caller":%');
  for (let cursor: string | undefined = ""; cursor !== undefined; ) {
    const page: { job: string; body: string }[] = await withCallers
      .where("job", ">", cursor)
      .orderBy("job")
      .limit(PAGE)
      .execute();
    await db.transaction().execute(async (within) => {
      for (const { job, body } of page) {
        await within
          .updateTable("job_definitions")
          .set({ body: encrypted(body, keyring) })
          .where("job", "=", job)
          .execute();
      }
    });
    cursor = page[PAGE - 1]?.job;
  }
  // The old rows, and those of jobs that were deleted long ago, are still in the files' free space.
  await (isSqlite(db) ? sql`vacuum` : sql`vacuum full job_definitions`).execute(db);
  if (isSqlite(db)) await sql`pragma wal_checkpoint(truncate)`.execute(db);
  await db
    .deleteFrom("shelves")
    .where((is) => is.and(DUE))
    .execute();
}

function encrypted(body: string, keyring: Keyring): string {
  const definition = JSON.parse(body);
  const holders: { caller?: object }[] = [definition, ...(definition.swarm?.templates ?? [])];
  for (const holder of holders) {
    if (holder.caller && "env" in holder.caller) holder.caller = encryptCaller(keyring, holder.caller as Caller);
  }
  return JSON.stringify(definition);
}
