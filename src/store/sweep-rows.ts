import type { CompiledQuery } from "kysely";
import type { SweepRows } from "../model/sweep/sweep.ts";
import { bodyOf, type Database } from "./tables.ts";

/** A sweep's lines and rows are written once, in a table of their own, so that no list of jobs reads them. */
export async function addSweepRows(db: Database): Promise<void> {
  await db.schema
    .createTable("sweep_rows")
    .addColumn("job", "text", (column) => column.notNull().primaryKey())
    .addColumn("body", "text", (column) => column.notNull())
    .execute();
}

export function sweepRowQueries(db: Database, byJob: ReadonlyMap<string, SweepRows>): CompiledQuery[] {
  return [...byJob].map(([job, rows]) =>
    db
      .insertInto("sweep_rows")
      .values({ job, body: JSON.stringify(rows) })
      .compile(),
  );
}

export async function readSweepRows(db: Database, job: string): Promise<SweepRows | undefined> {
  const row = await db.selectFrom("sweep_rows").select("body").where("job", "=", job).executeTakeFirst();
  return row && bodyOf<SweepRows>(row);
}
