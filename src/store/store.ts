import type { CompiledQuery } from "kysely";
import { MusterError } from "../model/errors.ts";
import { JOB_STATES, jobLifecycle } from "../model/lifecycles/job.ts";
import { TASK_STATES, taskLifecycle } from "../model/lifecycles/task.ts";
import type { Keyring } from "./callers.ts";
import { encryptClearCallers } from "./callers-migration.ts";
import { type Changes, queriesFor } from "./changes.ts";
import { Collections } from "./collections.ts";
import { History } from "./history.ts";
import { migrate } from "./migrations.ts";
import { Oldest } from "./oldest.ts";
import type { CleanupRecord, ClusterRecord, QueueRecord, StoredJob, TaskRecord, UsageRecord } from "./records.ts";
import { bodyOf, type Database } from "./tables.ts";

/** All that a server needs in memory to carry on. */
export interface StoredState {
  /** The jobs that have not ended, oldest first. */
  readonly jobs: readonly (StoredJob & { readonly tasks: readonly TaskRecord[] })[];
  readonly queues: readonly QueueRecord[];
  readonly clusters: readonly ClusterRecord[];
  readonly cleanups: readonly CleanupRecord[];
  readonly usage: readonly UsageRecord[];
  readonly collections: Collections;
  /** This is 0 in a database that has never been used. */
  readonly lastEventId: number;
  readonly lastAuditId: number;
}

/** The durable records. Whoever opened it last is the one that may write. */
export class Store {
  readonly history: History;
  readonly oldest: Oldest;
  /**
   * The fence checks that this server is still the writer. It is a write and not a read, so that it also holds off a
   * successor until its commit is through.
   */
  readonly #fence: CompiledQuery;
  #commits = 0;

  private constructor(
    private readonly db: Database,
    /** On PostgreSQL, reads have connections of their own, so that no commit waits for one. */
    readonly forReads: Database,
    /** This id tells this installation's work from another's on a cluster that they share. */
    readonly installation: string,
    /** The epoch rises each time that the database is opened. */
    readonly epoch: number,
  ) {
    this.history = new History(forReads);
    this.oldest = new Oldest(forReads);
    this.#fence = db
      .updateTable("installation")
      .set({ commits: 0 })
      .where("commits", "<", 0)
      .where("epoch", "=", epoch)
      .compile();
  }

  /** `confirm` runs last in the same transaction, and may throw to leave the database to its present writer. */
  static async open(
    database: Database,
    confirm?: (db: Database) => Promise<void>,
    forReads = database,
  ): Promise<Store> {
    const { id, epoch } = await database.transaction().execute(async (db) => {
      await migrate(db);
      await db
        .updateTable("installation")
        .set((is) => ({ epoch: is("epoch", "+", 1), commits: 0 }))
        .execute();
      await confirm?.(db);
      return db.selectFrom("installation").selectAll().executeTakeFirstOrThrow();
    });
    return new Store(database, forReads, id, epoch);
  }

  async load(): Promise<StoredState> {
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
    const whole: StoredState["jobs"][number][] = [];
    for (const job of jobs) {
      whole.push({ ...job, rows: await this.history.rowsOf(job), tasks: tasks.get(job.record.id) ?? [] });
    }
    const [lastEvent] = await this.history.events({ limit: 1 }, "desc");
    return {
      jobs: whole,
      queues: await this.#all("queues"),
      clusters: await this.clusters(),
      cleanups: await this.#all("cleanups"),
      usage: await this.#all("usage"),
      collections: await Collections.load(this.db),
      lastEventId: lastEvent?.id ?? 0,
      lastAuditId: (await this.history.audit({ limit: 1 }))[0]?.id ?? 0,
    };
  }

  /** Ends the upgrade of a database that has callers' environments in clear. Call it before `load`. */
  encryptClearCallers(keyring: Keyring): Promise<void> {
    return encryptClearCallers(this.db, keyring);
  }

  clusters(): Promise<ClusterRecord[]> {
    return this.#all("clusters");
  }

  /**
   * Reads the changes as they are now. The returned function writes all of them or none, and may be called until it
   * succeeds.
   */
  prepare(changes: Changes): () => Promise<void> {
    const queries = queriesFor(this.db, changes);
    const number = ++this.#commits;
    const fence = { ...this.#fence, parameters: [number, number, this.epoch] };
    return () =>
      this.db.transaction().execute(async (db) => {
        if ((await db.executeQuery(fence)).numAffectedRows === 0n) return this.#checkOwnEpoch(db);
        for (const query of queries) await db.executeQuery(query);
      });
  }

  close(): Promise<void> {
    return this.db.destroy();
  }

  /**
   * Called when the fence did not move. Unless there is a successor, an earlier try went through and its answer was
   * lost.
   */
  async #checkOwnEpoch(db: Database): Promise<void> {
    const { epoch } = await db.selectFrom("installation").select("epoch").executeTakeFirstOrThrow();
    if (epoch !== this.epoch) throw new MusterError("Conflict", "another server has taken over the database");
  }

  async #all<Record>(table: "queues" | "clusters" | "cleanups" | "usage"): Promise<Record[]> {
    return (await this.db.selectFrom(table).select("body").execute()).map(bodyOf<Record>);
  }
}
