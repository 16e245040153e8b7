import { randomUUID } from "node:crypto";
import { type ColumnDefinitionBuilder, type CreateTableBuilder, type Kysely, SqliteAdapter, sql } from "kysely";
import { MusterError } from "../model/errors.ts";
import type { Database } from "./tables.ts";

type Migration = (db: Database) => Promise<void>;

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
const unique = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().unique();
const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().primaryKey();

/** The format's version is the number of these that have been applied. One that was released never changes. */
const MIGRATIONS: readonly Migration[] = [createTables];

export const FORMAT_VERSION = MIGRATIONS.length;

/** Brings the database up to date in one transaction, so that a crash leaves it as it was. */
export async function migrate(database: Database, migrations = MIGRATIONS): Promise<void> {
  await database.transaction().execute(async (db) => {
    await db.schema.createTable("migrations").ifNotExists().addColumn("version", "integer", primary).execute();
    const history = db as unknown as Kysely<{ migrations: { version: number } }>;
    const found = (await history.selectFrom("migrations").select("version").execute()).length;
    if (found > migrations.length) {
      const versions = `format ${found}, and this version of Muster reads up to ${migrations.length}`;
      throw new MusterError("Unsupported", `the database has ${versions}; upgrade Muster`);
    }
    for (const [at, migration] of migrations.entries()) {
      if (at < found) continue;
      await migration(db);
      await history
        .insertInto("migrations")
        .values({ version: at + 1 })
        .execute();
    }
  });
}

async function createTables(db: Database): Promise<void> {
  const table = (name: string): CreateTableBuilder<string, string> => db.schema.createTable(name);
  const index = (on: string, ...columns: string[]) =>
    db.schema
      .createIndex(`${on}_by_${columns.join("_")}`)
      .on(on)
      .columns(columns);
  // SQLite files rows by a key of exactly this type, which saves every commit an index.
  const serial = db.getExecutor().adapter instanceof SqliteAdapter ? "integer" : "bigint";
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
