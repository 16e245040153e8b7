import type { CompiledQuery } from "kysely";
import { footprintOf } from "../model/footprint.ts";
import { taskLifecycle } from "../model/lifecycles/task.ts";
import type { SweepRows } from "../model/sweep/sweep.ts";
import { type AuditRecord, auditQueries } from "./audit.ts";
import { BulkWrite } from "./bulk-write.ts";
import { Collections } from "./collections.ts";
import { FileChanges } from "./files.ts";
import { type MeasuredPiece, measurementQueries } from "./measurements.ts";
import { OUTLINES, outlineRows } from "./outlines.ts";
import type * as stored from "./records.ts";
import { releaseTexts, TextWrites } from "./shared-texts.ts";
import { sweepRowQueries } from "./sweep-rows.ts";
import { batches, type Database, type Tables } from "./tables.ts";
import { type TaskUsageRecord, taskUsageQueries } from "./task-usage.ts";
import { trimQueries } from "./trimming.ts";

/** A receipt is kept at least this long. */
const RECEIPT_LIFE_MS = 24 * 3_600_000;
/** A large commit is compiled this many records of a kind at a time. */
const SOME = 128;
/** Fewer definitions are compiled at a time if their footprints add up to this. */
const SOME_BYTES = 1024 * 1024;

/** What one commit writes. In a map, undefined means that the thing is deleted. */
export class Changes {
  /** Queries for changes that were taken out by `takeSome`. They run first, in the same transaction. */
  readonly compiled: CompiledQuery[] = [];
  readonly jobs = new Map<string, stored.JobRecord | undefined>();
  readonly definitions = new Map<string, stored.JobDefinition>();
  readonly sweepRows = new Map<string, SweepRows>();
  /** The ids of jobs whose `after` has been replaced. */
  readonly oldDependencies: string[] = [];
  readonly tasks = new Set<stored.TaskRecord>();
  /** The ids of tasks to delete. */
  readonly oldTasks: string[] = [];
  /** The ids of jobs that are about to be deleted, and lose a part of their long history first. */
  readonly trimmed: string[] = [];
  /** The tasks that succeeded in a job which is deleted, and are from now on filed under its retry. */
  readonly inheritedTasks: { readonly from: string; readonly to: string }[] = [];
  readonly taskUsage: TaskUsageRecord[] = [];
  /** By a key that differs between pieces, so that one which is saved twice is written once. */
  readonly measurements = new Map<string, MeasuredPiece>();
  readonly events: stored.EventRecord[] = [];
  /** The ids of events to delete. */
  readonly oldEvents: number[] = [];
  readonly queues = new Map<string, stored.QueueRecord | undefined>();
  readonly clusters = new Map<string, stored.ClusterRecord | undefined>();
  /** The value is true for a clean-up that is still to do, and false for one that is done. */
  readonly cleanups = new Map<stored.CleanupRecord, boolean>();
  /** Fair share's past usage, in at most one record. */
  readonly usage: stored.UsageRecord[] = [];
  readonly receipts: stored.ReceiptRecord[] = [];
  readonly audit: AuditRecord[] = [];
  /** The audit trail from before these times is deleted. */
  readonly auditCuts: number[] = [];
  readonly files = new FileChanges();
  readonly collections = new Collections();

  get isEmpty(): boolean {
    return Object.values(this).every((part) => (part.size ?? part.length) === 0);
  }

  /**
   * Takes some rows out, if there are too many to compile at once. A record that changes after that is here again, and
   * its later row replaces the earlier.
   */
  takeSome(): Changes | undefined {
    const { jobs, definitions, tasks, taskUsage, measurements, events } = this;
    const rows = jobs.size + definitions.size + tasks.size + taskUsage.length + measurements.size + events.length;
    if (rows <= 4 * SOME && footprintOf([...definitions.values()], SOME_BYTES) <= SOME_BYTES) return undefined;
    const some = new Changes();
    some.oldDependencies.push(...this.oldDependencies.splice(0));
    for (const [id, record] of jobs) {
      // Deletions must come after all other rows of their jobs.
      if (record && jobs.delete(id) && some.jobs.set(id, record).size === SOME) break;
    }
    let bytes = 0;
    for (const [id, definition] of definitions) {
      definitions.delete(id);
      bytes += footprintOf(definition, SOME_BYTES);
      if (some.definitions.set(id, definition).size === SOME || bytes > SOME_BYTES) break;
    }
    for (const task of tasks) if (tasks.delete(task) && some.tasks.add(task).size === SOME) break;
    some.taskUsage.push(...taskUsage.splice(0, SOME));
    for (const [key, piece] of measurements)
      if (measurements.delete(key) && some.measurements.set(key, piece).size === SOME) break;
    some.events.push(...events.splice(0, 4 * SOME));
    return some.isEmpty ? undefined : some;
  }
}

const WRITE = {
  jobs: new BulkWrite("jobs", ["arrival"], ["queue", "state", "skipped_by", "body"]),
  definitions: new BulkWrite("job_definitions", ["job"], ["body"]),
  labels: new BulkWrite("job_labels", ["job", "key"], ["value"]),
  dependencies: new BulkWrite("job_dependencies", ["job", "awaited"], ["awaited"]),
  tasks: new BulkWrite("tasks", ["arrival"], ["state", "node", "finished_at", "body"]),
  events: new BulkWrite("events", ["id"], []),
  queues: new BulkWrite("queues", ["name"], ["body"]),
  clusters: new BulkWrite("clusters", ["name"], ["body"]),
  usage: new BulkWrite("usage", ["name"], ["body"]),
  cleanups: new BulkWrite("cleanups", ["cluster", "job"], ["body"]),
};

/** Records are changed in place, so they are read here and now. The queries can be run later, or again. */
export function queriesFor(db: Database, changes: Changes): CompiledQuery[] {
  const deleted = [...changes.jobs].flatMap(([id, record]) => (record ? [] : [id]));
  const texts = new TextWrites();
  const rows = toRows(changes, texts);
  return [
    ...changes.compiled,
    ...WRITE.jobs.queries(db, rows.jobs),
    ...WRITE.definitions.queries(db, rows.definitions),
    ...texts.queries(db),
    ...OUTLINES.queries(db, rows.outlines),
    ...WRITE.labels.queries(db, rows.labels),
    ...sweepRowQueries(db, changes.sweepRows),
    ...[...batches(changes.oldDependencies)].map((ids) =>
      db.deleteFrom("job_dependencies").where("job", "in", ids).compile(),
    ),
    ...WRITE.dependencies.queries(db, rows.dependencies),
    ...WRITE.tasks.queries(db, rows.tasks),
    ...taskUsageQueries(db, changes.taskUsage),
    ...measurementQueries(db, [...changes.measurements.values()]),
    ...WRITE.events.queries(db, rows.events),
    ...changes.inheritedTasks.map(({ from, to }) =>
      db.updateTable("tasks").set({ job: to }).where("job", "=", from).where("state", "=", "Completed").compile(),
    ),
    ...changes.trimmed.flatMap((job) => trimQueries(db, job)),
    ...[...batches(deleted)].flatMap((ids) => [...releaseTexts(db, ids), ...deleteJobs(db, ids)]),
    ...[...batches(changes.oldTasks)].map((ids) => db.deleteFrom("tasks").where("id", "in", ids).compile()),
    ...[...batches(changes.oldEvents)].map((ids) => db.deleteFrom("events").where("id", "in", ids).compile()),
    ...writeNamed(db, "queues", changes.queues),
    ...writeNamed(db, "clusters", changes.clusters),
    ...[...changes.cleanups].flatMap(([cleanup, isToDo]) => writeCleanup(db, cleanup, isToDo)),
    ...WRITE.usage.queries(
      db,
      changes.usage.map((usage) => ({ name: "fair-share", body: JSON.stringify(usage) })),
    ),
    ...changes.receipts.flatMap((receipt) => writeReceipt(db, receipt)),
    ...auditQueries(db, changes.audit, changes.auditCuts),
    ...changes.files.queries(db, deleted),
    ...changes.collections.queries(db),
  ];
}

interface Rows {
  readonly jobs: Tables["jobs"][];
  readonly definitions: Tables["job_definitions"][];
  readonly outlines: Tables["job_outlines"][];
  readonly labels: Tables["job_labels"][];
  readonly dependencies: Tables["job_dependencies"][];
  readonly tasks: Tables["tasks"][];
  readonly events: Tables["events"][];
}

function toRows({ jobs, definitions, tasks, events }: Changes, texts: TextWrites): Rows {
  const written = [...definitions].map(([job, whole]) => {
    const definition = texts.detach(job, whole);
    return { job, definition, body: JSON.stringify(definition) };
  });
  return {
    jobs: [...jobs.values()]
      .filter((job) => job !== undefined)
      .map((job) => ({
        id: job.id,
        arrival: job.arrival,
        number: job.number,
        last_number: job.lastNumber ?? job.number,
        name: job.name,
        owner: job.owner,
        queue: job.queue,
        state: job.state,
        created_at: job.createdAtMs,
        retry_of: job.retryOf ?? null,
        skipped_by: job.skippedBy ?? null,
        body: JSON.stringify(job),
      })),
    definitions: written.map(({ job, body }) => ({ job, body })),
    outlines: written.flatMap(({ job, definition, body }) => outlineRows(job, definition, body)),
    labels: [...definitions].flatMap(([job, { labels = {} }]) =>
      Object.entries(labels).map(([key, value]) => ({ job, key, value })),
    ),
    dependencies: [...definitions].flatMap(([job, { spec }]) =>
      spec.after ? [...new Set(spec.after.map((entry) => entry.job))].map((awaited) => ({ job, awaited })) : [],
    ),
    tasks: [...tasks].map((task) => ({
      id: task.id,
      arrival: task.arrival,
      job: task.job,
      state: task.state,
      node: task.node ?? null,
      created_at: task.createdAtMs,
      finished_at: taskLifecycle.isFinal(task.state) ? Math.floor(task.finishedAtMs ?? task.createdAtMs) : null,
      body: JSON.stringify(task),
    })),
    events: events.map(({ id, atMs, kind, name, job = null, attempt, event, state, reason, message }) => {
      return { id, at: atMs, kind, name, job, body: JSON.stringify({ attempt, event, state, reason, message }) };
    }),
  };
}

const TABLES_BY_JOB = [
  "job_definitions",
  "job_outlines",
  "job_labels",
  "job_dependencies",
  "sweep_pieces",
  "tasks",
  "measurements",
] as const;

/** The Deleted event stays, for those who watch the job. */
function deleteJobs(db: Database, ids: string[]): CompiledQuery[] {
  const lastEvents = db.selectFrom("events").select((is) => is.fn.max("id").as("id"));
  return [
    db.deleteFrom("jobs").where("id", "in", ids),
    ...TABLES_BY_JOB.map((table) => db.deleteFrom(table).where("job", "in", ids)),
    db
      .deleteFrom("events")
      .where("job", "in", ids)
      .where("id", "not in", lastEvents.where("job", "in", ids).groupBy("job")),
  ].map((query) => query.compile());
}

function writeNamed(
  db: Database,
  table: "queues" | "clusters",
  records: ReadonlyMap<string, unknown>,
): CompiledQuery[] {
  return [...records].flatMap(([name, record]) =>
    record
      ? WRITE[table].queries(db, [{ name, body: JSON.stringify(record) }])
      : [db.deleteFrom(table).where("name", "=", name).compile()],
  );
}

function writeCleanup(db: Database, cleanup: stored.CleanupRecord, isToDo: boolean): CompiledQuery[] {
  const { cluster, job } = cleanup;
  if (!isToDo) return [db.deleteFrom("cleanups").where("cluster", "=", cluster).where("job", "=", job).compile()];
  return WRITE.cleanups.queries(db, [{ cluster, job, body: JSON.stringify(cleanup) }]);
}

function writeReceipt(db: Database, receipt: stored.ReceiptRecord): CompiledQuery[] {
  const { owner, key, createdAtMs } = receipt;
  return [
    db.deleteFrom("receipts").where("created_at", "<", createdAtMs - RECEIPT_LIFE_MS),
    db.insertInto("receipts").values({ owner, key, created_at: createdAtMs, body: JSON.stringify(receipt) }),
  ].map((query) => query.compile());
}
