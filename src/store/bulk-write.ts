import { type CompiledQuery, type Insertable, sql } from "kysely";
import type { Database, Tables } from "./tables.ts";

const MOST_ROWS = 64;

type Column<Name extends keyof Tables> = keyof Tables[Name] & string;

/**
 * Inserts rows into one table, and updates those that are there. Building a statement costs more than running it, so
 * each is built once, and for only a few numbers of rows.
 */
export class BulkWrite<Name extends keyof Tables> {
  readonly #compiled = new WeakMap<Database, Map<number, CompiledQuery>>();

  constructor(
    private readonly table: Name,
    private readonly key: readonly Column<Name>[],
    /** The columns to update in a row that is there already. With none, such a row is an error. */
    private readonly mutable: readonly Column<Name>[],
  ) {}

  /** Every row must have all of the table's columns, in the same order. */
  queries(db: Database, rows: readonly Insertable<Tables[Name]>[]): CompiledQuery[] {
    const compiled = this.#compiled.get(db) ?? new Map<number, CompiledQuery>();
    this.#compiled.set(db, compiled);
    return [...inPowersOfTwo(rows)].map((batch) => {
      const query = compiled.get(batch.length) ?? this.#compile(db, batch);
      compiled.set(batch.length, query);
      const parameters: unknown[] = [];
      for (const row of batch) parameters.push(...Object.values(row));
      return { ...query, parameters };
    });
  }

  #compile(db: Database, rows: readonly object[]): CompiledQuery {
    const blanks = rows.map((row) => Object.fromEntries(Object.keys(row).map((column) => [column, 0])));
    // Kysely cannot follow a table that is a type parameter; the signatures above do the checking.
    const insert = db
      .withTables<Record<string, Record<string, unknown>>>()
      .insertInto(this.table as string)
      .values(blanks);
    if (this.mutable.length === 0) return insert.compile();
    const update = Object.fromEntries(this.mutable.map((column) => [column, sql.ref(`excluded.${column}`)]));
    return insert.onConflict((conflict) => conflict.columns(this.key).doUpdateSet(update)).compile();
  }
}

function* inPowersOfTwo<Row>(rows: readonly Row[]): Generator<Row[]> {
  for (let at = 0, size = MOST_ROWS; at < rows.length; at += size) {
    while (at + size > rows.length) size /= 2;
    yield rows.slice(at, at + size);
  }
}
