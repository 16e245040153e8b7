import type { ExpressionBuilder, ExpressionWrapper, SelectQueryBuilder, SqlBool } from "kysely";
import type { LabelTerm } from "../model/selector.ts";
import type { EventRecord, JobRecord, ReceiptRecord, StoredJob, TaskRecord } from "./records.ts";
import { batches, bodyOf, type Database, type Tables } from "./tables.ts";

interface Slice {
  readonly limit: number;
  /** The `arrival` or `id` of the last item of the page before. */
  readonly cursor?: number;
  readonly sinceMs?: number;
}

export interface JobFilter extends Slice {
  readonly owner?: string;
  readonly name?: string;
  readonly queue?: string;
  readonly node?: string;
  readonly states?: readonly string[];
  readonly labels?: readonly LabelTerm[];
  readonly retryOf?: string;
  readonly skippedBy?: string;
}

export interface TaskFilter extends Slice {
  readonly job?: string;
  readonly node?: string;
  readonly states?: readonly string[];
}

export interface EventFilter extends Slice {
  readonly job?: string;
  readonly kind?: string;
  readonly name?: string;
}

/** Every question that is asked of what has been stored. */
export class History {
  constructor(private readonly db: Database) {}

  /** Those that exist, in the order of `ids`. */
  async jobsById(ids: readonly string[]): Promise<StoredJob[]> {
    const found = new Map<string, StoredJob>();
    for (const batch of batches(ids)) {
      for (const job of await this.#readJobs(this.db.selectFrom("jobs").where("id", "in", batch))) {
        found.set(job.record.id, job);
      }
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  /** Newest first. */
  jobs(filter: JobFilter): Promise<StoredJob[]> {
    const { limit, cursor, sinceMs, owner, name, queue, node, states, labels = [], retryOf, skippedBy } = filter;
    let query = this.db
      .selectFrom("jobs")
      .where((is) => is.and(defined({ owner, name, retry_of: retryOf, skipped_by: skippedBy })));
    if (cursor !== undefined) query = query.where("arrival", "<", cursor);
    if (sinceMs !== undefined) query = query.where("created_at", ">=", sinceMs);
    if (states) query = query.where("state", "in", states);
    if (queue !== undefined) query = query.where((is) => isUnder(is, queue));
    if (node !== undefined) {
      query = query.where("id", "in", this.db.selectFrom("tasks").select("job").where("node", "=", node));
    }
    for (const term of labels) query = query.where((is) => hasLabel(is, term));
    return this.#readJobs(query.orderBy("arrival", "desc").limit(limit));
  }

  /** Those that exist, oldest first. */
  async tasksById(ids: readonly string[]): Promise<TaskRecord[]> {
    if (ids.length === 0) return [];
    const query = this.db.selectFrom("tasks").select("body").where("id", "in", ids).orderBy("arrival");
    return (await query.execute()).map(bodyOf<TaskRecord>);
  }

  /** Oldest first. */
  async tasks({ limit, cursor, sinceMs, job, node, states }: TaskFilter): Promise<TaskRecord[]> {
    let query = this.db.selectFrom("tasks").where((is) => is.and(defined({ job, node })));
    if (cursor !== undefined) query = query.where("arrival", ">", cursor);
    if (sinceMs !== undefined) query = query.where("created_at", ">=", sinceMs);
    if (states) query = query.where("state", "in", states);
    return (await query.select("body").orderBy("arrival").limit(limit).execute()).map(bodyOf<TaskRecord>);
  }

  /** Every attempt of every task of a job, without holding them all in memory. */
  async *tasksOf(job: string, states?: readonly string[]): AsyncGenerator<TaskRecord> {
    const limit = 1000;
    for (let cursor: number | undefined = 0; cursor !== undefined; ) {
      const page: TaskRecord[] = await this.tasks({ job, states, cursor, limit });
      yield* page;
      cursor = page[limit - 1]?.arrival;
    }
  }

  async events(filter: EventFilter, order: "asc" | "desc"): Promise<EventRecord[]> {
    const { limit, cursor, sinceMs, job, kind, name } = filter;
    let query = this.db.selectFrom("events").where((is) => is.and(defined({ job, kind, name })));
    if (cursor !== undefined) query = query.where("id", order === "asc" ? ">" : "<", cursor);
    if (sinceMs !== undefined) query = query.where("at", ">=", sinceMs);
    const rows = await query.selectAll().orderBy("id", order).limit(limit).execute();
    return rows.map((row) => ({
      id: Number(row.id),
      atMs: Number(row.at),
      kind: row.kind as EventRecord["kind"],
      name: row.name,
      job: row.job ?? undefined,
      ...bodyOf<Pick<EventRecord, "event">>(row),
    }));
  }

  async receipt(owner: string, key: string): Promise<ReceiptRecord | undefined> {
    const query = this.db.selectFrom("receipts").select("body").where("owner", "=", owner).where("key", "=", key);
    const row = await query.executeTakeFirst();
    return row && bodyOf<ReceiptRecord>(row);
  }

  async #readJobs(query: SelectQueryBuilder<Tables, "jobs", object>): Promise<StoredJob[]> {
    const rows = await query
      .innerJoin("job_definitions", "job_definitions.job", "jobs.id")
      .select(["jobs.body", "job_definitions.body as definition"])
      .execute();
    return rows.map((row) => ({ record: bodyOf<JobRecord>(row), definition: JSON.parse(row.definition) }));
  }
}

type OfJob = ExpressionBuilder<Tables, "jobs">;
type Condition = ExpressionWrapper<Tables, "jobs", SqlBool>;

function defined<Filter extends object>(filter: Filter): Filter {
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined)) as Filter;
}

/** Not LIKE, to which the `_` in a name would be a wildcard. */
function isUnder(is: OfJob, queue: string): Condition {
  const start = is.fn<string>("substr", ["queue", is.lit(1), is.lit(queue.length + 1)]);
  return is.or([is("queue", "=", queue), is(start, "=", `${queue}.`)]);
}

function hasLabel(is: OfJob, { key, value, negated }: LabelTerm): Condition {
  const labels = is.selectFrom("job_labels").select("key").whereRef("job_labels.job", "=", "jobs.id");
  const found = is.exists(labels.where((label) => label.and(defined({ key, value }))));
  return negated ? is.not(found) : found;
}
