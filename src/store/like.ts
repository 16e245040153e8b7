import { type Expression, type SqlBool, sql } from "kysely";
import { type Database, isSqlite } from "./tables.ts";

/** Whether the column has the text, in upper or lower case. Nothing in the text is a wildcard. */
export function hasText(
  db: Database,
  column: string,
  text: string,
  where: "anywhere" | "first" = "anywhere",
): Expression<SqlBool> {
  const literal = text.toLowerCase().replace(/[!%_]/g, "!$&");
  // SQLite's LIKE ignores case by itself, and making a lower-case copy would take longer than the search.
  const value = isSqlite(db) ? sql.ref(column) : sql`lower(${sql.ref(column)})`;
  return sql`${value} like ${where === "first" ? `${literal}%` : `%${literal}%`} escape '!'`;
}
