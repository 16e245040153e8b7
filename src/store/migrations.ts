import { randomUUID } from "node:crypto";
import { type ColumnDefinitionBuilder, type CreateTableBuilder, sql } from "kysely";
import { MusterError } from "../model/errors.ts";
import { addAudit } from "./audit.ts";
import { noteClearCallers } from "./callers-migration.ts";
import { addDependencies } from "./dependencies-migration.ts";
import { addFileIndex } from "./files-migration.ts";
import { addListIndexes, indexQueues } from "./indexes.ts";
import { stateKinds } from "./kinds-migration.ts";
import { prepareLists } from "./lists-migration.ts";
import { addMeasurements } from "./measurements.ts";
import { numberJobs } from "./numbers-migration.ts";
import { indexLaterAttempts, linkRetries } from "./retries-migration.ts";
import { addSharedTexts } from "./shared-texts.ts";
import { addSweepRows } from "./sweep-rows.ts";
import { type Database, hasTable, isSqlite } from "./tables.ts";
import { addIdleTime, addTaskUsage } from "./task-usage.ts";

type Migration = (db: Database) => Promise<void>;

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
const unique = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().unique();
const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().primaryKey();

/** The format's version is the number of these that have been applied. One that was released never changes. */
export const MIGRATIONS: readonly Migration[] = [
  createTables,
  addShelves,
  countCommits,
  addDependencies,
  addAudit,
  addTaskUsage,
  addListIndexes,
  linkRetries,
  indexLaterAttempts,
  noteClearCallers,
  stateKinds,
  addSweepsAndFiles,
  addIdleTime,
  numberJobs,
  addOutlinesAndTexts,
  indexQueues,
  addMeasurements,
];

export const FORMAT_VERSION = MIGRATIONS.length;

/** Brings the database up to date in one transaction, so that a crash leaves it as it was. */
export async function migrate(db: Database, migrations = MIGRATIONS): Promise<void> {
  if (!db.isTransaction) return db.transaction().execute((within) => migrate(within, migrations));
  const found = await formatOf(db, migrations.length);
  await db.schema.createTable("migrations").ifNotExists().addColumn("version", "integer", primary).execute();
  for (const [at, migration] of migrations.entries()) {
    if (at < found) continue;
    await migration(db);
    await sql`insert into migrations (version) values (${sql.lit(at + 1)})`.execute(db);
  }
}

/** 0 for an empty database. Throws for a format that is too new to be read. */
export async function formatOf(db: Database, newest = FORMAT_VERSION): Promise<number> {
  if (!(await hasTable(db, "migrations"))) return 0;
  const found = (await sql`select version from migrations`.execute(db)).rows.length;
  if (found <= newest) return found;
  const versions = `format ${found}, and this version of Muster reads up to ${newest}`;
  throw new MusterError("Unsupported", `the database has ${versions}; upgrade Muster`);
}

async function createTables(db: Database): Promise<void> {
  const table = (name: string): CreateTableBuilder<string, string> => db.schema.createTable(name);
  const index = (on: string, ...columns: string[]) =>
    db.schema
      .createIndex(`${on}_by_${columns.join("_")}`)
      .on(on)
      .columns(columns);
  // SQLite files rows by a key of exactly this type, which saves every commit an index.
  const serial = isSqlite(db) ? "integer" : "bigint";
  const statements = [
    table("installation").addColumn("id", "text", primary).addColumn("epoch", "bigint", required),
    table("jobs")
      .addColumn("arrival", serial, primary)
      .addColumn("id", "text", unique)
      .addColumn("name", "text", required)
      .addColumn("owner", "text", required)
      .addColumn("queue", "text", required)
      .addColumn("state", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("retry_of", "text")
      .addColumn("skipped_by", "text")
      .addColumn("body", "text", required),
    index("jobs", "name", "arrival"),
    index("jobs", "state", "arrival"),
    index("jobs", "retry_of").where(sql.ref("retry_of"), "is not", null),
    index("jobs", "skipped_by").where(sql.ref("skipped_by"), "is not", null),
    table("job_definitions").addColumn("job", "text", primary).addColumn("body", "text", required),
    table("job_labels")
      .addColumn("job", "text", required)
      .addColumn("key", "text", required)
      .addColumn("value", "text", required)
      .addPrimaryKeyConstraint("job_labels_key", ["job", "key"]),
    table("tasks")
      .addColumn("arrival", serial, primary)
      .addColumn("id", "text", unique)
      .addColumn("job", "text", required)
      .addColumn("state", "text", required)
      .addColumn("node", "text")
      .addColumn("created_at", "bigint", required)
      .addColumn("body", "text", required),
    index("tasks", "job", "arrival"),
    table("events")
      .addColumn("id", serial, primary)
      .addColumn("at", "bigint", required)
      .addColumn("kind", "text", required)
      .addColumn("name", "text", required)
      .addColumn("job", "text")
      .addColumn("body", "text", required),
    index("events", "job", "id"),
    table("queues").addColumn("name", "text", primary).addColumn("body", "text", required),
    table("clusters").addColumn("name", "text", primary).addColumn("body", "text", required),
    table("usage").addColumn("name", "text", primary).addColumn("body", "text", required),
    table("cleanups")
      .addColumn("cluster", "text", required)
      .addColumn("job", "text", required)
      .addColumn("body", "text", required)
      .addPrimaryKeyConstraint("cleanups_key", ["cluster", "job"]),
    table("receipts")
      .addColumn("owner", "text", required)
      .addColumn("key", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("body", "text", required)
      .addPrimaryKeyConstraint("receipts_key", ["owner", "key"]),
    index("receipts", "created_at"),
  ];
  for (const statement of statements) await statement.execute();
  await db.insertInto("installation").values({ id: randomUUID(), epoch: 0 }).execute();
}

function addShelves(db: Database): Promise<void> {
  return db.schema
    .createTable("shelves")
    .addColumn("kind", "text", required)
    .addColumn("name", "text", required)
    .addColumn("body", "text", required)
    .addPrimaryKeyConstraint("shelves_key", ["kind", "name"])
    .execute();
}

function countCommits(db: Database): Promise<void> {
  return db.schema
    .alterTable("installation")
    .addColumn("commits", "bigint", (column) => column.notNull().defaultTo(0))
    .execute();
}

async function addOutlinesAndTexts(db: Database): Promise<void> {
  await prepareLists(db);
  await addSharedTexts(db);
}

async function addSweepsAndFiles(db: Database): Promise<void> {
  await addSweepRows(db);
  await addFileIndex(db);
}
