// A sweep's lines and rows are written once, apart from their job and in pieces, so that a list reads only those it shows.

import type { CompiledQuery } from "kysely";
import type { Parameters } from "../model/sweep/placeholders.ts";
import { Sweep, type SweepRows } from "../model/sweep/sweep.ts";
import { mapInSteps, type Steps } from "../runtime/steps.ts";
import { BulkWrite } from "./bulk-write.ts";
import { rowsOf, type Source } from "./pace.ts";
import type { StoredJob } from "./records.ts";
import { batches, type Database } from "./tables.ts";

const PIECE_VALUES = 1000;
const WRITE = new BulkWrite("sweep_pieces", ["job", "part", "piece"], []);

type Part = "lines" | "rows";

/** The migration that added the table in which each sweep had one row. */
export async function addSweepRows(db: Database): Promise<void> {
  await db.schema
    .createTable("sweep_rows")
    .addColumn("job", "text", (column) => column.notNull().primaryKey())
    .addColumn("body", "text", (column) => column.notNull())
    .execute();
}

/** The migration that takes those rows apart. */
export async function splitSweepRows(db: Database): Promise<void> {
  await db.schema
    .createTable("sweep_pieces")
    .addColumn("job", "text", (column) => column.notNull())
    .addColumn("part", "text", (column) => column.notNull())
    .addColumn("piece", "integer", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("sweep_pieces_key", ["job", "part", "piece"])
    .execute();
  for (const { job } of await db.selectFrom("sweep_rows").select("job").execute()) {
    const { body } = await db.selectFrom("sweep_rows").select("body").where("job", "=", job).executeTakeFirstOrThrow();
    for (const query of sweepRowQueries(db, new Map([[job, JSON.parse(body)]]))) await db.executeQuery(query);
  }
  await db.schema.dropTable("sweep_rows").execute();
}

export function sweepRowQueries(db: Database, byJob: ReadonlyMap<string, SweepRows>): CompiledQuery[] {
  return [...byJob].flatMap(([job, rows]) => [...queriesOf(db, job, rows)].flat());
}

/** Takes each job's rows out of the map, and adds their queries to `compiled`. They may be millions of values. */
export function* compileSweepRows(db: Database, byJob: Map<string, SweepRows>, compiled: CompiledQuery[]): Steps {
  for (const [job, rows] of byJob) {
    byJob.delete(job);
    yield* mapInSteps(queriesOf(db, job, rows), (queries) => compiled.push(...queries));
  }
}

function* queriesOf(db: Database, job: string, { lines = [], table }: SweepRows): Generator<CompiledQuery[]> {
  for (const [part, values] of Object.entries<readonly unknown[]>({ lines, rows: table?.rows ?? [] })) {
    let piece = 0;
    for (const some of batches(values, PIECE_VALUES)) {
      yield WRITE.queries(db, [{ job, part, piece: piece++, body: JSON.stringify(some) }]);
    }
  }
}

/** Returns all the lines and rows of a job, if it is a sweep that has any. */
export async function readSweepRows(source: Source, job: StoredJob): Promise<SweepRows | undefined> {
  const { eachLine, eachRow } = job.definition.spec;
  if ((eachLine ?? eachRow) === undefined) return undefined;
  const stored = new StoredRows(source, job);
  for (const part of ["lines", "rows"] as const) {
    for (let at = 0; at < stored.values[part].length; at += PIECE_VALUES) {
      if (at > 0) await source.pace.pause();
      await stored.load(part, at);
    }
  }
  return stored.rows;
}

/** Returns a function that gives the parameters of a sweep's task, and reads only what it needs for that. */
export function sweepParameters(source: Source, job: StoredJob): (index: number) => Promise<Parameters> {
  const stored = job.rows ? undefined : new StoredRows(source, job);
  const sweep = new Sweep(job.definition.spec.matrix, job.rows ?? stored?.rows);
  return async (index) => {
    const { row, line } = sweep.positionsOf(index);
    await stored?.load("rows", row);
    await stored?.load("lines", line);
    return sweep.parametersOf(index);
  };
}

/** Lines and rows that have their full length, with holes where they have not been read. */
class StoredRows {
  readonly values: { readonly lines: string[]; readonly rows: string[][] };
  readonly rows: SweepRows;

  constructor(
    private readonly source: Source,
    private readonly job: StoredJob,
  ) {
    const { eachLine, eachRow } = job.definition.spec;
    const { count: lineCount = 0 } = Object(eachLine);
    const { count: rowCount = 0, columns } = Object(eachRow);
    const [lines, rows] = [new Array(lineCount), new Array(rowCount)];
    this.values = { lines, rows };
    this.rows = { lines: eachLine ? lines : undefined, table: eachRow ? { columns, rows } : undefined };
  }

  /** Reads the piece that has this position, unless it has been read. */
  async load(part: Part, at: number): Promise<void> {
    const values: unknown[] = this.values[part];
    if (at >= values.length || at in values) return;
    const piece = Math.floor(at / PIECE_VALUES);
    const query = this.source.db.selectFrom("sweep_pieces").select("body");
    const [row] = await rowsOf(
      this.source,
      query.where((is) => is.and({ job: this.job.record.id, part, piece })),
    );
    for (const [offset, value] of JSON.parse(row?.body ?? "[]").entries())
      values[piece * PIECE_VALUES + offset] = value;
  }
}
