import {
  HandleEmptyInListsPlugin,
  Kysely,
  PostgresDialect,
  type PostgresPoolClient,
  replaceWithNoncontingentExpression,
  sql,
} from "kysely";
import pg from "pg";
import { MusterError, messageOf } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import { PoolHealth } from "./pool-health.ts";
import type { Database, Tables } from "./tables.ts";

const CONNECT_MS = 5000;
const CLOSE_TIMEOUT_MS = 100;
/** A transaction whose server has vanished keeps its locks for this long. */
const ABANDONED_MS = 15_000;
const READ_ONLY_TRANSACTION = "25006";
const QUERY_CANCELED = "57014";

export interface PostgresSettings {
  readonly url: string;
  /** The password is read at every new connection, so that it can rotate. It wins over one in the URL. */
  readonly password?: () => Promise<string>;
}

/** Opens a pool whose statements PostgreSQL itself ends, once they have taken as long as a whole read may. */
export function openPostgresForReads(settings: PostgresSettings, health?: PoolHealth): Database {
  const readMs = LIMITS.readSeconds * 1000;
  return openPostgres(settings, health, readMs + CONNECT_MS, `, set_config('statement_timeout', '${readMs}', false)`);
}

/** Connects when first used. `destroy` waits for no answer, so a database that has gone silent cannot hold it up. */
export function openPostgres(
  { url, password }: PostgresSettings,
  health = new PoolHealth(),
  statementMs = 120_000,
  moreSettings = "",
): Database {
  const clients = new Set<pg.Client>();
  class Client extends pg.Client {
    constructor(config?: pg.ClientConfig) {
      super(config);
      // The driver lets a URL's empty password win over a function.
      if (password) Object.assign(this, { password });
      clients.add(this);
      // The next query fails with the cause.
      this.on("error", () => {}).on("end", () => clients.delete(this));
    }
  }
  const pool = new pg.Pool({
    Client,
    connectionString: url,
    fallback_application_name: "muster",
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: statementMs,
    keepAlive: true,
    types: { getTypeParser: (id) => (id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id)) },
  }).on("error", () => {});
  const generations = new WeakMap<pg.PoolClient, number>();
  const connect = async (): Promise<PostgresPoolClient> => {
    const current = health.generation;
    const client = await pool.connect().catch((error: unknown) => Promise.reject(unreachable(error)));
    const known = generations.get(client);
    if (known !== undefined && known !== health.generation) {
      client.release(true);
      return connect();
    }
    const lent = lend(client, health, known ?? current);
    if (known !== undefined) return lent;
    const { rows } = await lent
      .query<{ read_only: string }>(SESSION_SETTINGS + moreSettings, [])
      .catch((error: unknown) => {
        lent.release();
        throw error;
      });
    // A connection that is read-only serves this one request, which may only want to read.
    if (rows[0]?.read_only === "on") health.foundReadOnly(current, "a new connection cannot write");
    else health.foundWritable(current);
    generations.set(client, current);
    return lent;
  };
  const end = async (): Promise<void> => {
    await Promise.race([pool.end(), sleep(systemClock, CLOSE_TIMEOUT_MS)]);
    for (const client of clients) client.connection.stream.destroy();
  };
  return new Kysely<Tables>({
    dialect: new PostgresDialect({ pool: { connect, end } }),
    plugins: [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })],
  });
}

/** With synchronous_commit off, what has been acknowledged could be lost. */
const SESSION_SETTINGS = `select set_config('idle_in_transaction_session_timeout', '${ABANDONED_MS}', false),
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false),
  current_setting('transaction_read_only') as read_only`;

/** Throws if the database cannot hold every text. */
export async function checkEncoding(db: Database): Promise<void> {
  const { rows } = await sql<{ name: string }>`select current_setting('server_encoding') as name`.execute(db);
  const name = rows[0]?.name;
  if (name !== "UTF8") throw new MusterError("Unsupported", `its encoding is ${name}; create it with ENCODING 'UTF8'`);
}

/** The URL without what may be secret. */
export function describePostgres(url: string): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

/** A connection that has broken is thrown away, and is not asked to roll back: that error would hide the cause. */
function lend(client: pg.PoolClient, health: PoolHealth, generation: number): PostgresPoolClient {
  let isBroken = false;
  const query = async (text: string, parameters: readonly unknown[]): Promise<unknown> => {
    if (isBroken && text === "rollback") return { command: "ROLLBACK", rows: [] };
    try {
      return await client.query(text, parameters.map(withoutNul));
    } catch (error) {
      const code = error instanceof pg.DatabaseError && error.severity === "ERROR" ? error.code : undefined;
      isBroken = code === undefined;
      if (isBroken) {
        health.foundBroken(generation);
        throw unreachable(error);
      }
      if (code === QUERY_CANCELED) throw new MusterError("Unavailable", `PostgreSQL gave up: ${messageOf(error)}`);
      if (code !== READ_ONLY_TRANSACTION) throw error;
      health.foundReadOnly(generation, messageOf(error));
      throw new MusterError("Unavailable", `PostgreSQL is read-only, as after a failover: ${messageOf(error)}`);
    }
  };
  const release = (): void => client.release(isBroken || generation !== health.generation);
  return { query: query as PostgresPoolClient["query"], release };
}

/** PostgreSQL's text cannot hold a NUL. Records are JSON, which escapes it, so this touches only copies and filters. */
function withoutNul(value: unknown): unknown {
  return typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value;
}

function unreachable(error: unknown): MusterError {
  // With several addresses for a name, the causes are in a list and the message is empty.
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  const why = /client password must be/.test(messageOf(cause))
    ? "it wants a password; set databasePasswordFile or PGPASSWORD"
    : messageOf(cause);
  return new MusterError("Unavailable", `no connection to PostgreSQL: ${why}`);
}
