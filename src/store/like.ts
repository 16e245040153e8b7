import { type Expression, type SqlBool, sql } from "kysely";

/** Whether the column has the text, in upper or lower case. Nothing in the text is a wildcard. */
export function hasText(column: string, text: string, where: "anywhere" | "first" = "anywhere"): Expression<SqlBool> {
  const literal = text.toLowerCase().replace(/[!%_]/g, "!$&");
  return sql`lower(${sql.ref(column)}) like ${where === "first" ? `${literal}%` : `%${literal}%`} escape '!'`;
}
