import { type SelectQueryBuilder, sql } from "kysely";
import { rowsOf, type Source } from "./pace.ts";
import type { Tables } from "./tables.ts";

/** How many rows one statement may have to look at, if its filters are plain ones. */
export const CHUNK_ROWS = 4000;
/** How many rows one statement gives, unless the scan says otherwise. */
export const BATCH_ROWS = 250;

const KEY_ROWS = 2000;

type KeysQuery = { execute(): Promise<{ key: number }[]> };

export type Rows<Table extends keyof Tables> = SelectQueryBuilder<Tables, Table, object>;

/** A condition that no index serves, or false where the query does not use it. */
export type RowFilter<Table extends keyof Tables> = ((rows: Rows<Table>) => Rows<Table>) | false;

export interface Slice {
  readonly limit: number;
  /** The `arrival` or `id` of the last item of the page before. */
  readonly cursor?: number;
}

/** Which rows a scan finds, and in what order. */
export interface Search<Table extends keyof Tables> {
  /** The rows that an index finds. */
  readonly among: Rows<Table>;
  readonly filters: readonly RowFilter<Table>[];
  /** What the filters cost for one row, in comparisons of a plain column. */
  readonly cost?: number;
  readonly key: "arrival" | "id";
  readonly order: "asc" | "desc";
  /** No row that is wanted has this key or a lower one. */
  readonly floor?: number;
}

interface Scan<Table extends keyof Tables, Row> extends Search<Table> {
  readonly batchRows?: number;
  /** The query for these rows' columns, in their order. */
  readonly select: (rows: Rows<Table>) => { execute(): Promise<Row[]> };
}

/**
 * Yields the rows that pass the filters, in batches. Every statement is short: it gives few rows, and a search for
 * something rare goes a chunk at a time. So other work goes on in between, and the read can stop.
 */
export async function* scan<Table extends keyof Tables, Row extends { readonly key: number }>(
  source: Source,
  { among, filters, cost = 1, batchRows = BATCH_ROWS, key, order, floor, select }: Scan<Table, Row>,
  { limit, cursor }: Slice,
): AsyncGenerator<Row[]> {
  const column = sql.ref<number>(key);
  const [after, upTo] = order === "asc" ? ([">", "<="] as const) : (["<", ">="] as const);
  const inUse = filters.filter((filter) => filter !== false);
  // An index is entered by one bound on each side, so the floor gives way to a nearer one.
  let from = order === "asc" && floor !== undefined ? Math.max(cursor ?? 0, floor) : cursor;
  const withFloor = (rows: Rows<Table>): Rows<Table> =>
    order === "desc" && floor !== undefined ? rows.where(column, ">", floor) : rows;
  const rest = (): Rows<Table> =>
    (from === undefined ? among : among.where(column, after, from)).orderBy(column, order);
  for (let left = limit; ; await source.pace.pause()) {
    const end = inUse.length > 0 ? await endOfChunk(source, withFloor(rest()), key, cost) : undefined;
    for (; ; await source.pace.pause()) {
      const chunk = end === undefined ? withFloor(rest()) : rest().where(column, upTo, end);
      const most = Math.min(left, batchRows);
      const rows = await rowsOf(source, select(inUse.reduce((all, filter) => filter(all), chunk).limit(most)));
      if (rows.length > 0) yield rows;
      left -= rows.length;
      if (left === 0) return;
      if (rows.length < most) break;
      from = rows.at(-1)?.key;
    }
    if (end === undefined) return;
    from = end;
  }
}

/** Yields the keys of all the rows that pass the filters. Keys are small, so a statement gives many. */
export async function* scanKeys<Table extends keyof Tables>(
  source: Source,
  search: Search<Table>,
): AsyncGenerator<number[]> {
  const select = (rows: Rows<Table>) => rows.select(sql.ref<number>(search.key).as("key")) as KeysQuery;
  const all = { limit: Number.POSITIVE_INFINITY };
  for await (const rows of scan(source, { ...search, batchRows: KEY_ROWS, select }, all))
    yield rows.map(({ key }) => key);
}

/** Returns the key of the chunk's last row, or undefined where less than a chunk is left. */
async function endOfChunk<Table extends keyof Tables>(
  source: Source,
  rows: Rows<Table>,
  key: string,
  cost: number,
): Promise<number | undefined> {
  const last = rows.select(sql.ref<number>(key).as("end")).limit(1);
  const [row] = (await rowsOf(source, last.offset(Math.ceil(CHUNK_ROWS / cost) - 1))) as { end: number }[];
  return row?.end;
}

export async function collect<Item>(batches: AsyncIterable<readonly Item[]>): Promise<Item[]> {
  const items: Item[] = [];
  for await (const batch of batches) items.push(...batch);
  return items;
}

/** Leaves out the fields that a query was not given. */
export function defined<Filter extends object>(filter: Filter): Filter {
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined)) as Filter;
}
