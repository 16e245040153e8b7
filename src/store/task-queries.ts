import { type RawBuilder, type SqlBool, sql } from "kysely";
import { TASK_STATE_GROUPS } from "../model/lifecycles/task.ts";
import { rowsOf, type Source } from "./pace.ts";
import type { TaskRecord } from "./records.ts";
import { type RowFilter, type Rows, type Search, type Slice, scan, scanKeys } from "./scan.ts";
import { batches, bodyOf, type Database, isSqlite } from "./tables.ts";
import { floorAt } from "./time-floor.ts";

export interface TaskFilter extends Slice {
  readonly sinceMs?: number;
  readonly endedSinceMs?: number;
  readonly job?: string;
  /** The earlier jobs whose succeeded tasks count as tasks of `job`. */
  readonly continues?: readonly string[];
  /** GROUP-INDEX, of a task of `job`. */
  readonly name?: string;
  readonly node?: string;
  readonly states?: readonly string[];
  /**
   * Leaves out an attempt that a later one has followed. With "bound", a later one that was never bound counts only if
   * it is not in `states`.
   */
  readonly unlessFollowedBy?: "any" | "bound";
}

const FINISHED: readonly string[] = TASK_STATE_GROUPS.finished ?? [];

/** Yields the matching tasks, oldest first. */
export async function* scanTasks(source: Source, filter: TaskFilter): AsyncGenerator<TaskRecord[]> {
  const select = (tasks: Rows<"tasks">) => tasks.select(["arrival as key", "body"]);
  let { limit } = filter;
  for (const part of partsOf(filter)) {
    if (limit === 0) return;
    for await (const rows of scan(source, { ...(await searchFor(source, part)), select }, { ...filter, limit })) {
      limit -= rows.length;
      yield rows.map(bodyOf<TaskRecord>);
    }
  }
}

/** Yields the `arrival` of every matching task, oldest first. */
export async function* scanTaskKeys(source: Source, filter: TaskFilter): AsyncGenerator<number[]> {
  for (const part of partsOf(filter)) yield* scanKeys(source, await searchFor(source, part));
}

/** Returns a filter for each job that has some of the tasks. A retry is made after its job, so its tasks come later. */
function partsOf(filter: TaskFilter): TaskFilter[] {
  const { continues = [], states } = filter;
  const earlier = (states?.includes("Completed") ?? true) ? continues : [];
  return [...earlier.map((job) => ({ ...filter, job, states: ["Completed"] })), filter];
}

async function searchFor(source: Source, filter: TaskFilter): Promise<Search<"tasks">> {
  const { sinceMs, endedSinceMs, job, name, node, unlessFollowedBy } = filter;
  const states = endedSinceMs === undefined ? filter.states : (filter.states ?? FINISHED);
  const inStates = (tasks: Rows<"tasks">): Rows<"tasks"> => tasks.where("state", "in", states ?? []);
  const isIndexedByState = job !== undefined && name === undefined && states !== undefined;
  let among = isIndexedByState ? byJobAndState(source.db) : source.db.selectFrom("tasks");
  if (name !== undefined) among = among.where("arrival", "in", attemptsOf(`${job}-${name}-`));
  else if (job !== undefined) among = among.where("job", "=", job);
  else if (states?.every((state) => !FINISHED.includes(state))) among = among.where("finished_at", "is", null);
  if (isIndexedByState) among = inStates(among);
  const filters: RowFilter<"tasks">[] = [
    node !== undefined && ((tasks) => tasks.where(isOn(source.db, node))),
    sinceMs !== undefined && ((tasks) => tasks.where("created_at", ">=", sinceMs)),
    endedSinceMs !== undefined && ((tasks) => tasks.where("finished_at", ">=", endedSinceMs)),
    !isIndexedByState && states !== undefined && inStates,
    unlessFollowedBy !== undefined && ((tasks) => tasks.where(isNotFollowed(unlessFollowedBy, filter.states))),
  ];
  const cost = unlessFollowedBy ? 4 : 1;
  return { among, filters, cost, key: "arrival", order: "asc", floor: await floorAt(source, "events", sinceMs) };
}

/** Whether a task ran on the node `NAME` or `CLUSTER/NAME`. Only a task's record has its cluster. */
export function isOn(db: Database, node: string): RawBuilder<SqlBool> {
  const [, cluster, name = node] = /^([^/]*)\/(.*)$/.exec(node) ?? [];
  if (cluster === undefined) return sql`tasks.node = ${name}`;
  // PostgreSQL refuses JSON that has the escape of a NUL. No cluster's name has an escape, so they are all defused.
  const record = isSqlite(db) ? sql`tasks.body` : sql`replace(tasks.body, ${"\\u"}, ${"\\t"})::json`;
  return sql`(tasks.node = ${name} and ${record} ->> 'cluster' = ${cluster})`;
}

/** Left to itself, SQLite would spare a sort and go through all of the job's tasks, in whatever state. */
function byJobAndState(db: Database): Rows<"tasks"> {
  if (!isSqlite(db)) return db.selectFrom("tasks");
  return db.selectFrom(
    sql`(select * from tasks indexed by tasks_by_job_state)`.as("tasks"),
  ) as unknown as Rows<"tasks">;
}

/** Returns the tasks that exist, oldest first. */
export async function readTasksById(source: Source, ids: readonly string[]): Promise<TaskRecord[]> {
  const tasks: TaskRecord[] = [];
  for (const batch of batches(ids)) {
    const rows = await rowsOf(source, source.db.selectFrom("tasks").select("body").where("id", "in", batch));
    tasks.push(...rows.map(bodyOf<TaskRecord>));
  }
  return tasks.sort((a, b) => a.arrival - b.arrival);
}

export async function readLastAttempt(source: Source, job: string, name: string): Promise<TaskRecord | undefined> {
  const attempts = source.db.selectFrom("tasks").where("arrival", "in", attemptsOf(`${job}-${name}-`));
  const [last] = await rowsOf(source, attempts.select("body").orderBy("arrival", "desc").limit(1));
  return last && bodyOf<TaskRecord>(last);
}

// A task's id is a stem and its attempt. The terms of these two queries are those of the index `tasks_by_later_attempt`.

function attemptsOf(stem: string): RawBuilder<number> {
  return sql`(select arrival from tasks where id = ${`${stem}1`}
    union all select arrival from tasks where rtrim(id, '0123456789') = ${stem} and id not like '%-1')`;
}

function isNotFollowed(by: "any" | "bound", states: readonly string[] | undefined): RawBuilder<SqlBool> {
  const isElsewhere = states ? sql`later.state not in (${sql.join(states)})` : sql`false`;
  const counts = by === "any" ? sql`true` : sql`(later.body like '%"boundAtMs":%' or ${isElsewhere})`;
  return sql`not exists (
    select 1 from tasks as later
    where rtrim(later.id, '0123456789') = rtrim(tasks.id, '0123456789') and later.id not like '%-1'
      and later.arrival > tasks.arrival and ${counts}
  )`;
}
