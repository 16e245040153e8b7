import type { CompiledQuery } from "kysely";
import type { AuditEntry } from "../model/schemas/audit.ts";
import { BulkWrite } from "./bulk-write.ts";
import { hasText } from "./like.ts";
import type { Source } from "./pace.ts";
import { type RowFilter, type Rows, type Slice, scan } from "./scan.ts";
import { bodyOf, type Database } from "./tables.ts";
import { floorAt } from "./time-floor.ts";

export interface AuditRecord extends Readonly<Omit<AuditEntry, "at">> {
  readonly atMs: number;
}

export interface AuditFilter extends Slice, Partial<Pick<AuditRecord, "user" | "action" | "outcome">> {
  readonly object?: string;
  readonly sinceMs?: number;
}

const WRITE = new BulkWrite("audit", ["id"], []);

/** The migration that adds the table of the audit trail. */
export async function addAudit(db: Database): Promise<void> {
  await db.schema
    .createTable("audit")
    .addColumn("id", "bigint", (column) => column.notNull().primaryKey())
    .addColumn("at", "bigint", (column) => column.notNull())
    .addColumn("actor", "text")
    .addColumn("action", "text", (column) => column.notNull())
    .addColumn("outcome", "text", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .execute();
  await db.schema.createIndex("audit_by_at").on("audit").column("at").execute();
}

/** Deletes the entries from before each of the times, and adds the new ones. */
export function auditQueries(db: Database, records: readonly AuditRecord[], cuts: readonly number[]): CompiledQuery[] {
  const rows = records.map((record) => {
    const { id, atMs, user = null, action, outcome } = record;
    return { id, at: atMs, actor: user, action, outcome, body: JSON.stringify(record) };
  });
  return [...cuts.map((atMs) => db.deleteFrom("audit").where("at", "<", atMs).compile()), ...WRITE.queries(db, rows)];
}

/** Yields the audit trail, newest first. */
export async function* scanAudit(source: Source, filter: AuditFilter): AsyncGenerator<AuditRecord[]> {
  const { user, action, outcome, object, sinceMs } = filter;
  const filters: RowFilter<"audit">[] = [
    user !== undefined && ((entries) => entries.where("actor", "=", user)),
    action !== undefined && ((entries) => entries.where("action", "=", action)),
    outcome !== undefined && ((entries) => entries.where("outcome", "=", outcome)),
    sinceMs !== undefined && ((entries) => entries.where("at", ">=", sinceMs)),
    object !== undefined &&
      ((entries) => entries.where(hasText(source.db, "body", JSON.stringify(object.toLowerCase())))),
  ];
  const among = source.db.selectFrom("audit");
  const floor = await floorAt(source, "audit", sinceMs);
  const select = (entries: Rows<"audit">) => entries.select(["id as key", "body"]);
  // An entry may name thousands of objects.
  const sizes = { cost: object === undefined ? 1 : 40, batchRows: 50 };
  for await (const rows of scan(
    source,
    { among, filters, ...sizes, key: "id", order: "desc", floor, select },
    filter,
  )) {
    yield rows.map(bodyOf<AuditRecord>);
  }
}
