import type { CompiledQuery } from "kysely";
import type { SweepRows } from "../model/sweep/sweep.ts";
import { readLong } from "./job-rows.ts";
import type { Source } from "./pace.ts";
import type { Database } from "./tables.ts";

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

export function readSweepRows(source: Source, job: string): Promise<SweepRows | undefined> {
  return readLong(source, "sweep_rows", "body", job);
}
