import { type CompiledQuery, type RawBuilder, sql } from "kysely";
import { BulkWrite } from "./bulk-write.ts";
import { rowsOf, type Source } from "./pace.ts";
import { type Database, isSqlite } from "./tables.ts";
import { floorAt } from "./time-floor.ts";

/**
 * What was allocated to one task, and for how long. It outlives its job, so that deleting a job does not shrink a bill.
 */
export interface TaskUsageRecord {
  /** The id of the event that ended the task. */
  readonly id: number;
  readonly queue: string;
  readonly owner: string;
  readonly fromMs: number;
  readonly toMs: number;
  /** The task's allocation as JSON: an amount for each resource, in its plain unit. */
  readonly held: string;
  /** The GPU time in which its GPUs' utilization was known, and the part of that in which they were idle. */
  readonly measuredGpuMs?: number;
  readonly idleGpuMs?: number;
}

/**
 * The allocated time within a range, added up over tasks that are alike. The measured and idle time of a task that is
 * only partly in the range count in proportion.
 */
export type AllocatedTime = Omit<TaskUsageRecord, "id" | "fromMs" | "toMs"> & { readonly ms: number };

export interface UsageRange {
  readonly sinceMs: number;
  readonly untilMs: number;
  /** Tasks that ended after this event are left out. */
  readonly lastId: number;
}

const WRITE = new BulkWrite("task_usage", ["id"], []);
const PAGE = 2000;

/** The migration that adds the table of usage. It has no index on time, which every commit would pay for. */
export function addTaskUsage(db: Database): Promise<void> {
  return db.schema
    .createTable("task_usage")
    .addColumn("id", isSqlite(db) ? "integer" : "bigint", (column) => column.notNull().primaryKey())
    .addColumn("queue", "text", (column) => column.notNull())
    .addColumn("owner", "text", (column) => column.notNull())
    .addColumn("from_at", "bigint", (column) => column.notNull())
    .addColumn("to_at", "bigint", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .execute();
}

/** The migration that adds what was measured of a task's GPUs. Earlier rows have null, which stands for unknown. */
export async function addIdleTime(db: Database): Promise<void> {
  for (const column of ["gpu_measured", "gpu_idle"]) {
    await db.schema.alterTable("task_usage").addColumn(column, "bigint").execute();
  }
}

export function taskUsageQueries(db: Database, records: readonly TaskUsageRecord[]): CompiledQuery[] {
  return WRITE.queries(
    db,
    records.map(({ id, queue, owner, fromMs, toMs, held, measuredGpuMs = null, idleGpuMs = null }) => {
      const measured = { gpu_measured: measuredGpuMs, gpu_idle: idleGpuMs };
      return { id, queue, owner, from_at: fromMs, to_at: toMs, body: held, ...measured };
    }),
  );
}

/** Sums a page of tasks at a time, and other work gets a turn between pages. */
export async function* allocatedTimes(
  source: Source,
  { sinceMs, untilMs, lastId }: UsageRange,
): AsyncGenerator<AllocatedTime[]> {
  const end = sql`case when to_at < ${untilMs} then to_at else ${untilMs} end`;
  const start = sql`case when from_at > ${sinceMs} then from_at else ${sinceMs} end`;
  const inRange = (column: string): RawBuilder<number | string | null> =>
    sql`sum(${sql.ref(column)} * 1.0 * (${end} - ${start}) / (to_at - from_at))`;
  for (let cursor = (await floorAt(source, "events", sinceMs)) ?? 0; cursor < lastId; await source.pace.pause()) {
    const rest = source.db.selectFrom("task_usage").where("id", ">", cursor);
    const [edge] = await rowsOf(source, rest.select("id").orderBy("id").limit(1).offset(PAGE));
    cursor = Math.min(edge?.id ?? lastId, lastId);
    const sums = rest
      .where("id", "<=", cursor)
      .where("to_at", ">", sinceMs)
      .where("from_at", "<", untilMs)
      .select(["queue", "owner", "body as held", sql<number | string>`sum(${end} - ${start})`.as("ms")])
      .select([inRange("gpu_measured").as("measured"), inRange("gpu_idle").as("idle")])
      .groupBy(["queue", "owner", "body"]);
    yield (await rowsOf(source, sums)).map(({ ms, measured, idle, ...row }) => ({
      ...row,
      ms: Number(ms),
      ...(measured !== null && { measuredGpuMs: Number(measured), idleGpuMs: Number(idle) }),
    }));
  }
}
