import type { ExpressionBuilder, ExpressionWrapper, SqlBool } from "kysely";
import { parseNumber } from "../model/job-numbers.ts";
import { JOB_STATES } from "../model/lifecycles/job.ts";
import type { LabelTerm } from "../model/selector.ts";
import { SWARM_JOB_PREFIX } from "../model/swarm-names.ts";
import { filedQueue } from "./indexes.ts";
import { holdersOf } from "./job-numbers.ts";
import { type Detail, type FoundJob, type JobRow, jobsIn, selectJobs } from "./job-rows.ts";
import { hasText } from "./like.ts";
import { rowsOf, type Source } from "./pace.ts";
import { defined, type RowFilter, type Rows, type Search, type Slice, scan, scanKeys } from "./scan.ts";
import type { Database, Tables } from "./tables.ts";
import { isOn } from "./task-queries.ts";
import { floorAt } from "./time-floor.ts";

export interface JobFilter extends Slice {
  readonly sinceMs?: number;
  readonly owner?: string;
  readonly name?: string;
  /** Numbers of jobs, or of their tasks. */
  readonly numbers?: readonly number[];
  /** Words, each of which is a part of a job's name or owner, the start of its id, or one of its numbers. */
  readonly search?: string;
  readonly queue?: string;
  readonly node?: string;
  readonly states?: readonly string[];
  readonly labels?: readonly LabelTerm[];
  readonly skippedBy?: string;
  readonly withoutSwarms?: boolean;
}

/** Yields the matching jobs, newest first. */
export async function* scanJobs(source: Source, filter: JobFilter, detail: Detail): AsyncGenerator<FoundJob[]> {
  const search = await searchFor(source, filter);
  if (!search) return;
  // The jobs are chosen first, or SQLite would read the texts of a batch from each state before it sorts them.
  const select = (chosen: Rows<"jobs">): { execute(): Promise<JobRow[]> } => {
    const jobs = source.db.selectFrom("jobs").where("arrival", "in", chosen.select("arrival"));
    return selectJobs(jobs, detail).orderBy("arrival", "desc");
  };
  for await (const rows of scan(source, { ...search, select }, filter)) yield* jobsIn(source, rows, detail);
}

/** Yields the `arrival` of every matching job, newest first. */
export async function* scanJobKeys(source: Source, filter: JobFilter): AsyncGenerator<number[]> {
  const search = await searchFor(source, filter);
  if (search) yield* scanKeys(source, search);
}

/** Returns undefined if no job can match. */
async function searchFor(source: Source, filter: JobFilter): Promise<Search<"jobs"> | undefined> {
  const { db, pace } = source;
  const { sinceMs, owner, name, search, queue, node, labels = [], skippedBy, numbers } = filter;
  const exact = defined({ name, skipped_by: skippedBy });
  const holders = numbers && (await pace.query(() => holdersOf(db, numbers)));
  if (holders?.length === 0) return undefined;
  const isExact = Object.keys(exact).length > 0 || holders !== undefined;
  const isByQueue = !isExact && owner === undefined && queue !== undefined && !(await hasJobsBelow(source, queue));
  // An owner's jobs and a queue's are filed by state, and come out in order only if the states are named.
  const states = filter.states ?? (isByQueue || (owner !== undefined && !isExact) ? JOB_STATES : undefined);
  const owned = (jobs: Rows<"jobs">): Rows<"jobs"> =>
    (states ? jobs.where("state", "in", states) : jobs).where((is) => is.and(defined({ owner })));
  let among = db.selectFrom("jobs").where((is) => is.and(exact));
  if (holders) among = among.where("arrival", "in", holders);
  if (!isExact) among = owned(among);
  if (isByQueue) among = among.where(filedQueue(db), "=", queue);
  if (filter.withoutSwarms) among = among.where("name", "not like", `${SWARM_JOB_PREFIX}%`);
  const words = [...new Set(search?.match(/\S+/g))];
  const filters: RowFilter<"jobs">[] = [
    isExact && (owner ?? states) !== undefined && owned,
    sinceMs !== undefined && ((jobs) => jobs.where("created_at", ">=", sinceMs)),
    words.length > 0 && ((jobs) => words.reduce((found, word) => found.where(mentions(db, word)), jobs)),
    queue !== undefined && !isByQueue && ((jobs) => jobs.where((is) => isUnder(is, queue))),
    node !== undefined && ((jobs) => jobs.where((is) => ranOn(db, is, node))),
    labels.length > 0 && ((jobs) => jobs.where((is) => is.and(labels.map((term) => hasLabel(is, term))))),
  ];
  // A search, or a look into another table, costs about two comparisons.
  const cost = 1 + 2 * [...labels, ...words, node].filter((term) => term !== undefined).length;
  return { among, filters, cost, key: "arrival", order: "desc", floor: await floorAt(source, "events", sinceMs) };
}

/** The names below a queue go on with a dot, and the character after the dot is a slash. */
async function hasJobsBelow(source: Source, queue: string): Promise<boolean> {
  const filed = filedQueue(source.db);
  const below = source.db.selectFrom("jobs").where(filed, ">=", `${queue}.`).where(filed, "<", `${queue}/`);
  return (await rowsOf(source, below.select("arrival").orderBy(filed).limit(1))).length > 0;
}

type OfJob = ExpressionBuilder<Tables, "jobs">;
type Condition = ExpressionWrapper<Tables, "jobs", SqlBool>;

/** This avoids LIKE, to which the `_` in a name would be a wildcard. */
function isUnder(is: OfJob, queue: string): Condition {
  const start = is.fn<string>("substr", ["queue", is.lit(1), is.lit(queue.length + 1)]);
  return is.or([is("queue", "=", queue), is(start, "=", `${queue}.`)]);
}

function mentions(db: Database, text: string): (is: OfJob) => Condition {
  const texts = [hasText(db, "name", text), hasText(db, "owner", text), hasText(db, "id", text, "first")];
  const { number } = parseNumber(text) ?? {};
  if (number === undefined) return (is) => is.or(texts);
  return (is) => is.or([...texts, is.and([is("number", "<=", number), is("last_number", ">=", number)])]);
}

function ranOn(db: Database, is: OfJob, node: string): Condition {
  const tasks = is.selectFrom("tasks").select("job").whereRef("tasks.job", "=", "jobs.id").where(isOn(db, node));
  return is(tasks.limit(1), "is not", null);
}

/** PostgreSQL would make EXISTS a join, which reads all of the other table for each chunk, and is slow to plan. */
function hasLabel(is: OfJob, { key, value, negated }: LabelTerm): Condition {
  const labels = is.selectFrom("job_labels").select("key").whereRef("job_labels.job", "=", "jobs.id");
  const found = labels.where((label) => label.and(defined({ key, value })));
  return is(found, negated ? "is" : "is not", null);
}
