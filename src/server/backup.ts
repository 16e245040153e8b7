import { randomUUID } from "node:crypto";
import { createReadStream, existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import type { Backup } from "../api/routes/backup.ts";
import type { Home } from "../home/home.ts";
import { HomeKeyring } from "../home/keyring.ts";
import { MusterError } from "../model/errors.ts";
import { isEndingState, JOB_STATES } from "../model/lifecycles/job.ts";
import { encryptClearCallers } from "../store/callers-migration.ts";
import { copyDatabase } from "../store/copy.ts";
import { History } from "../store/history.ts";
import { migrate } from "../store/migrations.ts";
import type { PostgresSettings } from "../store/postgres.ts";
import { markRestored, type UnconfirmedCounts } from "../store/restore.ts";
import { openSqlite } from "../store/sqlite.ts";
import type { SwarmJobDefinition } from "../store/swarms.ts";
import type { Database } from "../store/tables.ts";
import type { ServerOptions } from "./context.ts";
import { checkNotStandIn, markHome, postgresOf } from "./database.ts";
import { withErrorContext } from "./error-context.ts";
import { lockHome } from "./lock.ts";

type Installation = Pick<ServerOptions, "home" | "config">;

interface Location {
  readonly name: string;
  readonly open: () => Database;
  readonly postgres?: PostgresSettings;
  readonly check?: (database: Database) => Promise<void>;
}

/** A backup is an SQLite file, whatever the server runs on. It is read through a connection of its own. */
export async function makeBackup(installation: Installation, signal?: AbortSignal): Promise<Backup> {
  const folder = join(draftsOf(installation.home), randomUUID());
  const path = join(folder, "backup.db");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    await withErrorContext("cannot make a backup", () =>
      using(openSqlite(path), async (file) => {
        // With no journal, the backup is one file. It is a draft, and needs no sync.
        await sql`pragma journal_mode = off`.execute(file);
        await using((await databaseOf(installation)).open(), (database) => copyDatabase(database, file, { signal }));
      }),
    );
    const content = createReadStream(path);
    await new Promise((resolve, reject) => content.once("open", resolve).once("error", reject));
    return { content, bytes: statSync(path).size };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Removes the drafts of backups that a crash left behind. */
export function removeDrafts(home: Home): void {
  rmSync(draftsOf(home), { recursive: true, force: true });
}

/**
 * Makes a backup for a planned move. The home is locked meanwhile, so the backup has the final state of a server that
 * has stopped.
 */
export async function makeOfflineBackup(installation: Installation): Promise<Backup> {
  const unlock = await lockHome(installation.home);
  try {
    const postgres = await postgresOf(installation.config);
    checkNotStandIn(installation.home, postgres, "give --database");
    if (!postgres && !existsSync(installation.home.database))
      throw new MusterError("NotFound", `there is no ${installation.home.database}`);
    return await makeBackup(installation);
  } finally {
    unlock();
  }
}

export interface Restored {
  readonly database: string;
  /** How many of each kind wait to be confirmed. This is absent after a move. */
  readonly held?: UnconfirmedCounts;
  /** How many unfinished jobs and swarms have an environment whose key this home does not have. */
  readonly keyless: number;
}

/**
 * Fills a database that has never been used. With `isMove`, a person vouches that nothing has happened since the
 * backup.
 */
export async function restoreBackup(installation: Installation, path: string, isMove: boolean): Promise<Restored> {
  const { home } = installation;
  const { name, open, check, postgres } = await databaseOf(installation);
  const keyring = new HomeKeyring(home);
  const unlock = await lockHome(home);
  const hadFile = existsSync(home.database);
  let held: UnconfirmedCounts | undefined;
  const finish = async (copy: Database): Promise<void> => {
    await migrate(copy);
    if (!isMove) held = await markRestored(copy, Date.now());
  };
  try {
    return await withErrorContext(`cannot restore ${path} into ${name}`, () => {
      if (!existsSync(path)) throw new MusterError("NotFound", "there is no such file");
      return using(openSqlite(path, { readOnly: true }), async (file) => {
        const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(file);
        if (rows[0]?.quick_check !== "ok") throw new MusterError("Invalid", `it is damaged: ${rows[0]?.quick_check}`);
        if (isMove && hadFile && postgres) await checkIsLatest(file, home);
        return using(open(), async (database) => {
          await check?.(database);
          await copyDatabase(file, database, { finish });
          markHome(home, postgres);
          await encryptClearCallers(database, keyring);
          return { database: name, held, keyless: await countKeyless(database, keyring) };
        });
      });
    });
  } catch (error) {
    // An empty database would let a server start in a home whose own has been lost.
    if (!hadFile) for (const side of ["", "-wal", "-shm"]) rmSync(home.database + side, { force: true });
    throw error;
  } finally {
    unlock();
  }
}

/** Any command starts the home's server again, so one may have run since the backup without anyone meaning it to. */
async function checkIsLatest(backup: Database, home: Home): Promise<void> {
  const saved = await writerOf(backup);
  const old = await using(openSqlite(home.database, { readOnly: true }), writerOf);
  if (old?.id !== saved?.id || (old?.epoch ?? 0) <= (saved?.epoch ?? 0)) return;
  throw new MusterError("Conflict", `a server has run on ${home.database} since this backup; make a new one`);
}

function writerOf(database: Database): Promise<{ id: string; epoch: number } | undefined> {
  return database.selectFrom("installation").select(["id", "epoch"]).executeTakeFirst();
}

async function countKeyless(database: Database, keyring: HomeKeyring): Promise<number> {
  const states = JOB_STATES.filter((state) => !isEndingState(state));
  const live = await new History(database).jobs({ states, limit: Number.MAX_SAFE_INTEGER });
  return live.filter(({ definition }) =>
    [definition, ...((definition as SwarmJobDefinition).swarm?.templates ?? [])].some(
      ({ caller }) => caller && !keyring.has(caller.keyId),
    ),
  ).length;
}

async function databaseOf({ home, config }: Installation): Promise<Location> {
  const postgres = await postgresOf(config);
  if (!postgres) return { name: home.database, open: () => openSqlite(home.database) };
  const { checkEncoding, describePostgres, openPostgres } = await import("../store/postgres.ts");
  return { name: describePostgres(postgres.url), open: () => openPostgres(postgres), check: checkEncoding, postgres };
}

function draftsOf(home: Home): string {
  return join(home.dir, "backup-drafts");
}

function using<Result>(database: Database, work: (database: Database) => Promise<Result>): Promise<Result> {
  return work(database).finally(() => database.destroy());
}
