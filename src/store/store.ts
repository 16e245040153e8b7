import type { CompiledQuery } from "kysely";
import { MusterError } from "../model/errors.ts";
import { systemClock } from "../runtime/clock.ts";
import { Slice } from "../runtime/slices.ts";
import type { Steps } from "../runtime/steps.ts";
import type { Keyring } from "./callers.ts";
import { encryptClearCallers } from "./callers-migration.ts";
import { type Changes, queriesFor } from "./changes.ts";
import { Collections } from "./collections.ts";
import { History } from "./history.ts";
import { type LiveRecords, readLiveJobs } from "./live-jobs.ts";
import { migrate } from "./migrations.ts";
import { Oldest } from "./oldest.ts";
import type { CleanupRecord, ClusterRecord, QueueRecord, UsageRecord } from "./records.ts";
import { compileSweepRows } from "./sweep-rows.ts";
import { bodyOf, type Database, isSqlite } from "./tables.ts";
import { needsTrimming } from "./trimming.ts";

/** All that a server needs in memory to carry on. */
export interface StoredState {
  /** The jobs that have not ended, oldest first. */
  readonly jobs: readonly LiveRecords[];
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
    /** Users' reads have connections of their own, so that they wait for no commit, and no commit for them. */
    readonly forReads: Database,
    /** This id tells this installation's work from another's on a cluster that they share. */
    readonly installation: string,
    /** The epoch rises each time that the database is opened. */
    readonly epoch: number,
  ) {
    // On PostgreSQL, the reads that commands make could otherwise take every connection from the commits.
    this.history = new History(isSqlite(db) ? db : forReads);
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
    const [lastEvent] = await this.history.events({ limit: 1 }, "desc");
    return {
      jobs: await readLiveJobs(this.db),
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

  /** Whether the job has too many tasks or events to delete in one commit. */
  needsTrimming(job: string): Promise<boolean> {
    return needsTrimming(this.forReads, job);
  }

  clusters(): Promise<ClusterRecord[]> {
    return this.#all("clusters");
  }

  /** Does most of the work of `prepare` for many changes, which may go on growing between the steps. */
  *compile(changes: Changes): Steps {
    yield* compileSweepRows(this.db, changes.sweepRows, changes.compiled);
    for (let some = changes.takeSome(); some; some = changes.takeSome()) {
      changes.compiled.push(...queriesFor(this.db, some));
      yield;
    }
  }

  /**
   * Reads the changes as they are now. The returned function writes all of them or none, and may be called until it
   * succeeds.
   */
  prepare(changes: Changes, clock = systemClock): () => Promise<void> {
    const queries = queriesFor(this.db, changes);
    const number = ++this.#commits;
    const fence = { ...this.#fence, parameters: [number, number, this.epoch] };
    return () =>
      this.db.transaction().execute(async (db) => {
        if ((await db.executeQuery(fence)).numAffectedRows === 0n) return this.#checkOwnEpoch(db);
        // SQLite works on this thread.
        const slice = new Slice(clock);
        for (const query of queries) {
          if (slice.isOver) await slice.next();
          await db.executeQuery(query);
        }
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
