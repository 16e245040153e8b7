import type { CompiledQuery } from "kysely";
import { MusterError } from "../model/errors.ts";
import { JOB_STATES, jobLifecycle } from "../model/lifecycles/job.ts";
import { TASK_STATES, taskLifecycle } from "../model/lifecycles/task.ts";
import { type Changes, queriesFor } from "./changes.ts";
import { History } from "./history.ts";
import { migrate } from "./migrations.ts";
import type { CleanupRecord, ClusterRecord, QueueRecord, StoredJob, TaskRecord, UsageRecord } from "./records.ts";
import { bodyOf, type Database } from "./tables.ts";

/** All that a server needs in memory to carry on. */
export interface Snapshot {
  /** Oldest first. */
  readonly jobs: readonly (StoredJob & { readonly tasks: readonly TaskRecord[] })[];
  readonly queues: readonly QueueRecord[];
  readonly clusters: readonly ClusterRecord[];
  readonly cleanups: readonly CleanupRecord[];
  readonly usage: readonly UsageRecord[];
  /** 0 in a database that has never been used. */
  readonly lastEventId: number;
}

/** The durable records. Whoever opened it last is the one that may write. */
export class Store {
  readonly history: History;
  /** A write and not a read, so that it also holds off a successor until its commit is through. */
  readonly #fence: CompiledQuery;

  private constructor(
    private readonly db: Database,
    /** Tells this installation's work from another's on a cluster that they share. */
    readonly installation: string,
    epoch: number,
  ) {
    this.history = new History(db);
    this.#fence = db.updateTable("installation").set({ epoch }).where("epoch", "=", epoch).compile();
  }

  static async open(database: Database): Promise<Store> {
    await migrate(database);
    const { id, epoch } = await database.transaction().execute(async (db) => {
      await db
        .updateTable("installation")
        .set((is) => ({ epoch: is("epoch", "+", 1) }))
        .execute();
      return db.selectFrom("installation").selectAll().executeTakeFirstOrThrow();
    });
    return new Store(database, id, epoch);
  }

  async load(): Promise<Snapshot> {
    const states = JOB_STATES.filter((state) => !jobLifecycle.isFinal(state));
    const jobs = (await this.history.jobs({ states, limit: Number.MAX_SAFE_INTEGER })).reverse();
    const tasks = new Map(jobs.map(({ record }) => [record.id, [] as TaskRecord[]]));
    const rows = await this.db
      .selectFrom("tasks")
      .select("body")
      .where("job", "in", this.db.selectFrom("jobs").select("id").where("state", "in", states))
      .where(
        "state",
        "in",
        TASK_STATES.filter((state) => !taskLifecycle.isFinal(state)),
      )
      .orderBy("arrival")
      .execute();
    for (const task of rows.map(bodyOf<TaskRecord>)) tasks.get(task.job)?.push(task);
    const [lastEvent] = await this.history.events({ limit: 1 }, "desc");
    return {
      jobs: jobs.map((job) => ({ ...job, tasks: tasks.get(job.record.id) ?? [] })),
      queues: await this.#all("queues"),
      clusters: await this.#all("clusters"),
      cleanups: await this.#all("cleanups"),
      usage: await this.#all("usage"),
      lastEventId: lastEvent?.id ?? 0,
    };
  }

  /** Reads the changes as they are now. The answer writes all of them or none, and may be called until it succeeds. */
  prepare(changes: Changes): () => Promise<void> {
    const queries = queriesFor(this.db, changes);
    return () =>
      this.db.transaction().execute(async (db) => {
        const fence = await db.executeQuery(this.#fence);
        if (fence.numAffectedRows === 0n)
          throw new MusterError("Conflict", "another server has taken over the database");
        for (const query of queries) await db.executeQuery(query);
      });
  }

  close(): Promise<void> {
    return this.db.destroy();
  }

  async #all<Record>(table: "queues" | "clusters" | "cleanups" | "usage"): Promise<Record[]> {
    return (await this.db.selectFrom(table).select("body").execute()).map(bodyOf<Record>);
  }
}
