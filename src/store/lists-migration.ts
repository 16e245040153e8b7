import { sql } from "kysely";
import { OUTLINED_PAST_BYTES, OUTLINES, outlineRows } from "./outlines.ts";
import { splitSweepRows } from "./sweep-rows.ts";
import { type Database, isSqlite } from "./tables.ts";

const PAGE = 1000;
const PAGE_BYTES = 4 * 2 ** 20;
const TASKS_PAGE = 50_000;

/** Adds what lets a list read no more than it shows. */
export async function prepareLists(db: Database): Promise<void> {
  await addOutlines(db);
  await splitSweepRows(db);
  await addTaskEnds(db);
  const index = (name: string, ...columns: string[]) => db.schema.createIndex(name).on("tasks").columns(columns);
  await index("tasks_by_job_state", "job", "state", "arrival", "finished_at").execute();
  await index("tasks_by_job_node", "job", "node").execute();
  await index("unfinished_tasks", "arrival").where(sql.ref("finished_at"), "is", null).execute();
  // PostgreSQL cannot read several states in order, and would go through all jobs for the live ones of a user with a long past.
  if (isSqlite(db)) return;
  await sql`create index live_jobs_by_owner on jobs (owner, arrival)
    where state not in ('Completed', 'Failed', 'Killed', 'Rejected', 'Skipped')`.execute(db);
}

async function addOutlines(db: Database): Promise<void> {
  await db.schema
    .createTable("job_outlines")
    .addColumn("job", "text", (column) => column.notNull().primaryKey())
    .addColumn("body", "text", (column) => column.notNull())
    .addColumn("variables", "text", (column) => column.notNull())
    .addColumn("commands", "text", (column) => column.notNull())
    .execute();
  const bytes = sql<number>`octet_length(body)`;
  const long = db.selectFrom("job_definitions").where(bytes, ">", OUTLINED_PAST_BYTES);
  for (let cursor = ""; ; ) {
    const rest = long.where("job", ">", cursor).orderBy("job");
    const sizes = await rest.select(bytes.as("bytes")).limit(PAGE).execute();
    if (sizes.length === 0) return;
    let count = 0;
    for (let total = 0; count < sizes.length && total < PAGE_BYTES; count++) total += sizes[count]?.bytes ?? 0;
    const page = await rest.selectAll().limit(count).execute();
    const rows = page.flatMap(({ job, body }) => outlineRows(job, JSON.parse(body), body));
    for (const query of OUTLINES.queries(db, rows)) await db.executeQuery(query);
    cursor = page.at(-1)?.job ?? "";
  }
}

async function addTaskEnds(db: Database): Promise<void> {
  await db.schema.alterTable("tasks").addColumn("finished_at", "bigint").execute();
  // PostgreSQL's JSON functions refuse a text with an escaped NUL.
  const recorded = isSqlite(db) ? sql`body ->> 'finishedAtMs'` : sql`substring(body from '"finishedAtMs":([0-9]+)')`;
  const ended = db
    .updateTable("tasks")
    .set({ finished_at: sql`coalesce(cast(${recorded} as bigint), created_at)` })
    .where("state", "in", ["Completed", "Failed", "Killed", "Rejected"]);
  const arrivals = db.selectFrom("tasks").select("arrival").orderBy("arrival").limit(1).offset(TASKS_PAGE);
  for (let from: number | undefined = 0; from !== undefined; ) {
    const next: { arrival: number } | undefined = await arrivals.where("arrival", ">=", from).executeTakeFirst();
    const rest = ended.where("arrival", ">=", from);
    await (next ? rest.where("arrival", "<", next.arrival) : rest).execute();
    from = next?.arrival;
  }
}
