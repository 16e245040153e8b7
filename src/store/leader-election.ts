import { type Kysely, sql } from "kysely";
import type { Database } from "./tables.ts";

/** The lease says who leads. A new leader has a higher term, and shows that it lives by raising `renewals`. */
export interface LeaderLease {
  readonly term: number;
  readonly renewals: number;
  /** How long a leader that may be alive is waited for after a renewal. It is 0 once the lease has been released. */
  readonly leaseMs: number;
  /** Where the leader listens for other replicas, once it has renewed the lease. */
  readonly address?: LeaderAddress;
}

export interface LeaderAddress {
  readonly url: string;
  /** The SHA-256 fingerprint of the leader's certificate. */
  readonly fingerprint?: string;
  /** The leader answers nothing until it has loaded its state. */
  readonly isLoading?: boolean;
  /** How long a leader that no longer listens there is waited for after a renewal. The default is the whole lease. */
  readonly sureMs?: number;
}

interface ElectionTables {
  seat: { term: number; beat: number; lease_ms: number; address: string | null };
  replicas: { token_digest: string; seen_at: Date };
  machine: { name: string };
}

/**
 * These tables exist before any migration, since only a leader migrates. They describe running servers, so no backup
 * has them. The table `seat` has the lease, and its column `beat` counts the renewals.
 */
const TABLES = [
  sql`select pg_advisory_xact_lock(hashtext('muster roster'))`,
  sql`create table if not exists seat (term bigint primary key, beat bigint not null, lease_ms bigint not null, address text)`,
  sql`insert into seat select 0, 0, 0, null where not exists (select from seat)`,
  sql`create table if not exists replicas (token_digest text primary key, seen_at timestamptz not null)`,
  sql`create table if not exists machine (name text primary key)`,
];

/** A leader that was frozen in the middle of a commit still has its locks. */
const END_STALE_WRITERS = sql`
  select pg_terminate_backend(pid) from pg_stat_activity
  where pid <> pg_backend_pid() and datname = current_database() and usename = current_user
    and xact_start < now() - interval '1 second'
    and pid in (select pid from pg_locks where granted and mode in ('RowExclusiveLock', 'AccessExclusiveLock')
      and relation in (to_regclass('seat'), to_regclass('installation'), to_regclass('migrations')))`;

const RECENTLY = sql<Date>`now() - interval '1 minute'`;

/** The replicas that share a PostgreSQL database, and which of them leads. */
export class LeaderElection {
  private constructor(private readonly db: Kysely<ElectionTables>) {}

  static async open(database: Database): Promise<LeaderElection> {
    await database.transaction().execute(async (db) => {
      for (const statement of TABLES) await statement.execute(db);
    });
    return new LeaderElection(tablesOf(database));
  }

  async lease(): Promise<LeaderLease> {
    const { term, beat, lease_ms, address } = await this.db.selectFrom("seat").selectAll().executeTakeFirstOrThrow();
    return { term, renewals: beat, leaseMs: lease_ms, address: address === null ? undefined : JSON.parse(address) };
  }

  /** Takes the lease for the next term, unless it has changed since it was seen. */
  async acquire(seen: LeaderLease, leaseMs: number): Promise<boolean> {
    if (seen.leaseMs > 0) await END_STALE_WRITERS.execute(this.db);
    const { numUpdatedRows } = await this.db
      .updateTable("seat")
      .set({ term: seen.term + 1, beat: 0, lease_ms: leaseMs, address: null })
      .where("term", "=", seen.term)
      .where("beat", "=", seen.renewals)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /**
   * Renews the lease, and returns false if the term is over. In a transaction, it keeps the lease from others until
   * that ends.
   */
  async renew(term: number, leaseMs: number, address?: LeaderAddress, within?: Database): Promise<boolean> {
    const { numUpdatedRows } = await (within ? tablesOf(within) : this.db)
      .updateTable("seat")
      .set((is) => ({ beat: is("beat", "+", 1), lease_ms: leaseMs, address: address ? JSON.stringify(address) : null }))
      .where("term", "=", term)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /** Says that the replica whose owner has this token is running. */
  async registerReplica(tokenDigest: string): Promise<void> {
    await this.db.deleteFrom("replicas").where("seen_at", "<", RECENTLY).execute();
    await this.db
      .insertInto("replicas")
      .values({ token_digest: tokenDigest, seen_at: sql`now()` })
      .onConflict((conflict) => conflict.column("token_digest").doUpdateSet({ seen_at: sql`now()` }))
      .execute();
  }

  async isRegistered(tokenDigest: string): Promise<boolean> {
    const query = this.db.selectFrom("replicas").select("seen_at").where("token_digest", "=", tokenDigest);
    return (await query.where("seen_at", ">=", RECENTLY).executeTakeFirst()) !== undefined;
  }

  /**
   * Returns the one machine that may run local clusters. With `isFree`, or if there is none yet, the named machine
   * becomes that one.
   */
  async claimLocalMachine(name: string, isFree: boolean): Promise<string> {
    const found = await this.db.selectFrom("machine").select("name").executeTakeFirst();
    if (found && !isFree) return found.name;
    await (found
      ? this.db.updateTable("machine").set({ name })
      : this.db.insertInto("machine").values({ name })
    ).execute();
    return name;
  }
}

function tablesOf(database: Database): Kysely<ElectionTables> {
  return database as unknown as Kysely<ElectionTables>;
}
