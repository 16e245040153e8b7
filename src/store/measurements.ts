// What a job's tasks were measured to use over time. It is kept apart from the job, in small pieces that are only added
// to, so that no list reads it and no commit rewrites much of it.

import type { CompiledQuery } from "kysely";
import type { Measure } from "../model/measured-use.ts";
import { BulkWrite } from "./bulk-write.ts";
import { rowsOf, type Source } from "./pace.ts";
import type { Database } from "./tables.ts";

/** Some steps of one group of a job. */
export interface MeasuredPiece {
  readonly job: string;
  readonly group: string;
  /** The time of its first reading, which tells it from the group's other pieces. */
  readonly fromMs: number;
  /** A JSON array of `StoredStep`. */
  readonly steps: string;
}

/** A level is whole numbers of its measure's unit. It is null if it was not measured, and so is each of its figures. */
export type StoredLevel = [taskMs: number, mean: number | null, highest: number, held: number | null] | null;

/**
 * The readings of one step of time. The last was at `untilSeconds`, and they stand for the `seconds` before that. The
 * levels are in the order of `STORED_UNITS`.
 */
export type StoredStep = [untilSeconds: number, seconds: number, ...levels: StoredLevel[]];

export const STORED_UNITS: readonly (readonly [Measure, number])[] = [
  ["cpu", 0.001],
  ["memory", 1024],
  ["gpuUtilization", 1],
  ["gpuMemory", 1024],
];

const WRITE = new BulkWrite("measurements", ["job", "task_group", "from_at"], ["body"]);
const PAGE = 250;

/** The migration that adds the table. */
export function addMeasurements(db: Database): Promise<void> {
  return db.schema
    .createTable("measurements")
    .addColumn("job", "text", (column) => column.notNull())
    .addColumn("task_group", "text", (column) => column.notNull())
    .addColumn("from_at", "bigint", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("measurements_key", ["job", "task_group", "from_at"])
    .execute();
}

export function measurementQueries(db: Database, pieces: readonly MeasuredPiece[]): CompiledQuery[] {
  const rows = pieces.map(({ job, group, fromMs, steps }) => ({
    job,
    task_group: group,
    from_at: fromMs,
    body: steps,
  }));
  return WRITE.queries(db, rows);
}

/** Returns a group's pieces, oldest first. */
export async function readMeasurements(source: Source, job: string, group: string): Promise<MeasuredPiece[]> {
  const query = source.db
    .selectFrom("measurements")
    .select(["from_at as fromMs", "body as steps"])
    .where((is) => is.and({ job, task_group: group }))
    .orderBy("from_at")
    .limit(PAGE);
  const pieces: MeasuredPiece[] = [];
  for (let afterMs: number | undefined = -1; afterMs !== undefined; ) {
    const rows: Omit<MeasuredPiece, "job" | "group">[] = await rowsOf(source, query.where("from_at", ">", afterMs));
    pieces.push(...rows.map((row) => ({ job, group, ...row })));
    afterMs = rows[PAGE - 1]?.fromMs;
  }
  return pieces;
}
