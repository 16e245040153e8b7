import { closeSync, openSync } from "node:fs";
import { pathToFileURL } from "node:url";
import {
  Kysely,
  type SqliteDatabase,
  SqliteDialect,
  type SqliteDialectConfig,
  SqliteDriver,
  type SqliteStatement,
} from "kysely";
import Libsql from "libsql";
import AsyncLibsql from "libsql/promise";
import type { Database, Tables } from "./tables.ts";
import type { WalReserve } from "./wal-reserve.ts";

const MOST_CACHED_STATEMENTS = 400;

/**
 * Databases that were opened on a disk with no space for the log's index. The index is in this process's memory
 * instead, so other processes are locked out, and every connection of this one must open the database in the same way.
 */
const indexedInMemory = new Set<string>();

interface SqliteOptions {
  readonly readOnly?: boolean;
  readonly reserve?: WalReserve;
  /** Simulated time cannot wait for another thread, so there commits are made on this one, and not synced. */
  readonly isSimulated?: boolean;
}

/** Opens or creates a database whose commits survive a power cut. `:memory:` gives one that is not kept. */
export function openSqlite(path: string, options: SqliteOptions = {}): Database {
  if (path !== ":memory:" && !options.readOnly) createPrivately(path);
  try {
    const connection = connect(path, options);
    const config = { database: adapt(connection, options.reserve) };
    const dialect = new SqliteDialect(config);
    if (path !== ":memory:" && !options.isSimulated) dialect.createDriver = () => new DiskDriver(config, connection);
    return new Kysely<Tables>({ dialect });
  } catch (error) {
    if (!options.reserve || indexedInMemory.has(path) || Object(error).code !== "SQLITE_IOERR_SHMSIZE") throw error;
    indexedInMemory.add(path);
    return openSqlite(path, options);
  }
}

/** A commit waits for the disk, and now and then for a checkpoint too, so it is made on one of libsql's own threads. */
class DiskDriver extends SqliteDriver {
  constructor(
    config: SqliteDialectConfig,
    private readonly connection: Libsql.Database,
  ) {
    super(config);
  }

  override commitTransaction(): Promise<void> {
    // Both of libsql's classes wrap the same native connection.
    return AsyncLibsql.prototype.exec.call(this.connection, "commit");
  }
}

function connect(path: string, { readOnly, reserve, isSimulated }: SqliteOptions): Libsql.Database {
  reserve?.revive();
  const connection = new Libsql(indexedInMemory.has(path) ? `${pathToFileURL(path)}?vfs=unix-excl` : path);
  try {
    connection.exec("pragma busy_timeout = 2000");
    const writing = `pragma journal_mode = wal; pragma synchronous = ${isSimulated ? "off" : "full"}`;
    connection.exec(readOnly ? "pragma query_only = on" : writing);
    reserve?.guard(connection);
  } catch (error) {
    connection.close();
    throw error;
  }
  return connection;
}

/**
 * Takes a lock that the system gives up when this process ends, however it ends. Returns a function that releases it,
 * or undefined if another process has it.
 */
export function tryLock(path: string): (() => void) | undefined {
  const connection = new Libsql(path);
  try {
    // Two processes that try at the same instant can each block the other, unless one waits a moment.
    connection.exec("pragma busy_timeout = 250; pragma journal_mode = off; begin exclusive");
  } catch (error) {
    connection.close();
    if (Object(error).code === "SQLITE_BUSY") return undefined;
    throw error;
  }
  return () => {
    connection.exec("rollback");
    connection.close();
  };
}

/**
 * Creates the file for its owner alone, since jobs' environments are in it. SQLite gives its side files the same mode.
 */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (Object(error).code !== "EEXIST") throw error;
  }
}

function adapt(connection: Libsql.Database, reserve: WalReserve | undefined): SqliteDatabase {
  const cache = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    const statement = connection.prepare(text);
    return {
      reader: statement.reader,
      all: (parameters) => statement.all(parameters),
      iterate: (parameters) => statement.iterate(parameters),
      run(parameters) {
        if (text === "begin") reserve?.admit();
        // SQLite rolls back by itself when the disk is full, and a second rollback's error would hide that cause.
        if (text === "rollback" && !connection.inTransaction) return { changes: 0, lastInsertRowid: 0 };
        try {
          return statement.run(parameters);
        } catch (error) {
          cache.delete(text);
          throw error;
        }
      },
    };
  };
  return {
    close: () => connection.close(),
    prepare(text) {
      const statement = cache.get(text) ?? prepare(text);
      if (cache.size >= MOST_CACHED_STATEMENTS) cache.clear();
      cache.set(text, statement);
      return statement;
    },
  };
}
