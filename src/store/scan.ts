import { setImmediate } from "node:timers/promises";
import { type SelectQueryBuilder, sql } from "kysely";
import { type Database, isSqlite, type Tables } from "./tables.ts";

/** How many rows one statement may have to look at. */
export const CHUNK_ROWS = 4000;

export type Rows<Table extends keyof Tables> = SelectQueryBuilder<Tables, Table, object>;

/** A condition that no index serves, or false where the query does not use it. */
export type RowFilter<Table extends keyof Tables> = ((rows: Rows<Table>) => Rows<Table>) | false;

interface Scan<Table extends keyof Tables, Item> {
  /** The rows that an index finds. */
  readonly among: Rows<Table>;
  readonly filters: readonly RowFilter<Table>[];
  readonly key: "arrival" | "id";
  readonly order: "asc" | "desc";
  readonly read: (rows: Rows<Table>) => Promise<Item[]>;
}

/**
 * Reads one page of what passes the filters. SQLite works on the server's own thread, so a search for something rare
 * goes a chunk at a time, and scheduling goes on in between.
 */
export async function scan<Table extends keyof Tables, Item>(
  db: Database,
  { among, filters, key, order, read }: Scan<Table, Item>,
  { limit, cursor }: { readonly limit: number; readonly cursor?: number },
): Promise<Item[]> {
  const column = sql.ref<number>(key);
  const [after, upTo] = order === "asc" ? ([">", "<="] as const) : (["<", ">="] as const);
  const inUse = filters.filter((filter) => filter !== false);
  const found: Item[] = [];
  for (let from = cursor; ; await setImmediate()) {
    const rest = (from === undefined ? among : among.where(column, after, from)).orderBy(column, order);
    const end = inUse.length > 0 && isSqlite(db) ? await endOfChunk(rest, key) : undefined;
    const chunk = end === undefined ? rest : rest.where(column, upTo, end);
    const items = await read(inUse.reduce((rows, filter) => filter(rows), chunk).limit(limit - found.length));
    if (end === undefined || found.length + items.length === limit) return found.concat(items);
    for (const item of items) found.push(item);
    from = end;
  }
}

/** Returns the key of the chunk's last row, or undefined where less than a chunk is left. */
async function endOfChunk<Table extends keyof Tables>(rows: Rows<Table>, key: string): Promise<number | undefined> {
  const last = rows.select(sql.ref<number>(key).as("end")).limit(1);
  const [row] = (await last.offset(CHUNK_ROWS - 1).execute()) as { end: number }[];
  return row?.end;
}
