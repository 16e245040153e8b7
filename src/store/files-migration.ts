import { type ColumnDefinitionBuilder, sql } from "kysely";
import type { Database } from "./tables.ts";

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

/** Adds the index of the blob store, which files.ts describes. */
export async function addFileIndex({ schema }: Database): Promise<void> {
  const index = (on: string, ...columns: string[]) =>
    schema
      .createIndex(`${on}_by_${columns.join("_")}`)
      .on(on)
      .columns(columns);
  const statements = [
    schema
      .createTable("file_blobs")
      .addColumn("key", "text", (column) => column.notNull().primaryKey())
      .addColumn("owner", "text", required)
      .addColumn("size", "integer", required)
      .addColumn("check_at", "bigint"),
    index("file_blobs", "owner", "size"),
    index("file_blobs", "check_at").where(sql.ref("check_at"), "is not", null),
    schema
      .createTable("file_chunks")
      .addColumn("owner", "text", required)
      .addColumn("hash", "text", required)
      .addColumn("size", "integer", required)
      .addColumn("blob", "text", required)
      .addColumn("at", "integer", required)
      .addPrimaryKeyConstraint("file_chunks_key", ["owner", "hash"]),
    index("file_chunks", "blob"),
    schema
      .createTable("file_trees")
      .addColumn("id", "text", (column) => column.notNull().primaryKey())
      .addColumn("source", "text", required)
      .addColumn("task", "text", required)
      .addColumn("check_at", "bigint")
      .addColumn("body", "text", required),
    index("file_trees", "source", "id"),
    index("file_trees", "check_at").where(sql.ref("check_at"), "is not", null),
    schema
      .createTable("file_tree_blobs")
      .addColumn("tree", "text", required)
      .addColumn("blob", "text", required)
      .addPrimaryKeyConstraint("file_tree_blobs_key", ["tree", "blob"]),
    index("file_tree_blobs", "blob"),
    schema
      .createTable("job_sources")
      .addColumn("job", "text", required)
      .addColumn("source", "text", required)
      .addPrimaryKeyConstraint("job_sources_key", ["job", "source"]),
    index("job_sources", "source"),
  ];
  for (const statement of statements) await statement.execute();
}
