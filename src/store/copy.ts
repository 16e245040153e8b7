import { setImmediate as yieldToOthers } from "node:timers/promises";
import { type Kysely, sql } from "kysely";
import { MusterError } from "../model/errors.ts";
import { formatOf, MIGRATIONS, migrate } from "./migrations.ts";
import { type Database, hasTable, isSqlite, type Tables } from "./tables.ts";

type AnyTables = Kysely<Record<string, Record<string, unknown>>>;

const PAGE = 500;

const KEYS: { readonly [Name in keyof Tables]: readonly (keyof Tables[Name] & string)[] } = {
  installation: ["id"],
  jobs: ["arrival"],
  job_definitions: ["job"],
  job_outlines: ["job"],
  texts: ["digest"],
  job_texts: ["job", "digest"],
  job_dependencies: ["job", "awaited"],
  job_labels: ["job", "key"],
  sweep_rows: ["job"],
  sweep_pieces: ["job", "part", "piece"],
  tasks: ["arrival"],
  measurements: ["job", "task_group", "from_at"],
  events: ["id"],
  queues: ["name"],
  clusters: ["name"],
  usage: ["name"],
  cleanups: ["cluster", "job"],
  shelves: ["kind", "name"],
  receipts: ["owner", "key"],
  file_blobs: ["key"],
  file_chunks: ["owner", "hash"],
  file_trees: ["id"],
  file_tree_blobs: ["tree", "blob"],
  job_sources: ["job", "source"],
  audit: ["id"],
  task_usage: ["id"],
};

/**
 * Copies a database, as it was at one moment, into an empty one of either kind: all of it or none. It works a page at a
 * time, so a server goes on meanwhile. The copy has the format of the original. `finish` runs last, in the same transaction.
 */
export async function copyDatabase(
  from: Database,
  to: Database,
  { signal, finish }: { signal?: AbortSignal; finish?: (copy: Database) => Promise<void> } = {},
): Promise<void> {
  // In SQLite every transaction sees one moment.
  const reading = isSqlite(from) ? from.transaction() : from.transaction().setIsolationLevel("repeatable read");
  await reading.execute(async (source) => {
    const format = await formatOf(source);
    if (format === 0) throw new MusterError("Invalid", "it is not a database of Muster's");
    await to.transaction().execute(async (target) => {
      if ((await formatOf(target)) > 0)
        throw new MusterError("Conflict", "the database is in use; restore into a new one");
      await migrate(target, MIGRATIONS.slice(0, format));
      await target.deleteFrom("installation").execute();
      for (const [table, key] of Object.entries(KEYS)) {
        if (await hasTable(target, table)) await copyTable(untyped(source), untyped(target), table, key, signal);
      }
      await finish?.(target);
    });
  });
}

async function copyTable(
  from: AnyTables,
  to: AnyTables,
  table: string,
  key: readonly string[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const columns = sql.join(key.map((column) => sql.ref(column)));
  const first = from.selectFrom(table).selectAll().orderBy(columns).limit(PAGE);
  for (let rows = await first.execute(); rows.length > 0; ) {
    signal?.throwIfAborted();
    await to.insertInto(table).values(rows).execute();
    await yieldToOthers();
    const last = sql.join(key.map((column) => rows.at(-1)?.[column]));
    rows = await first.where(sql<boolean>`(${columns}) > (${last})`).execute();
  }
}

function untyped(database: Database): AnyTables {
  return database as unknown as AnyTables;
}
