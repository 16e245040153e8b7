import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chownSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import pg from "pg";
import { Daemon, makeFolder, removeFolder } from "./kube/daemon.ts";
import { freePort } from "./kube/ports.ts";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;
// PostgreSQL refuses to run as root. A change of user clears the signal that ends it with its parent.
const AS_USER = isRoot
  ? ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "--pdeathsig=KILL"]
  : [];

const BIN = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => ["initdb", "pg_basebackup"].every((tool) => existsSync(join(folder, tool))));

export function whyNoPostgres(): string | undefined {
  return BIN ? undefined : "PostgreSQL's initdb is not installed";
}

/** A real PostgreSQL on loopback. Its databases belong to `muster`, a user with a password and no special powers. */
export class Postgres {
  readonly password = "p@ss/word";
  readonly #folder = makeFolder("muster-postgres");
  #daemon!: Daemon;

  private constructor(readonly port: number) {}

  static async start(): Promise<Postgres> {
    const postgres = new Postgres(await freePort());
    postgres.#makeData("initdb", ["-E", "UTF8", "--locale=C"]);
    writeFileSync(
      join(postgres.#folder, "data/pg_hba.conf"),
      "host all,replication root 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n",
    );
    await postgres.resume();
    await postgres.query(`create user muster password '${postgres.password}'`);
    return postgres;
  }

  /** Starts a standby, for which every commit waits from then on. */
  async standby(): Promise<Postgres> {
    const standby = new Postgres(await freePort());
    standby.#makeData("pg_basebackup", ["-h", "127.0.0.1", "-p", `${this.port}`, "-R", "--checkpoint=fast"]);
    await standby.resume();
    await this.query("alter system set synchronous_standby_names = '*'");
    await this.query("select pg_reload_conf()");
    const isWaitedFor = async () => (await this.query("select from pg_stat_replication where sync_state = 'sync'"))[0];
    await this.#daemon.until("its standby followed it", isWaitedFor);
    return standby;
  }

  #makeData(tool: string, flags: string[]): void {
    const cwd = this.#folder;
    if (isRoot) chownSync(cwd, NOBODY, NOBODY);
    const [program, ...args] = [...AS_USER, join(BIN, tool), "--no-sync", "-U", "root", "-D", "data", ...flags];
    execFileSync(program, args, { cwd, stdio: "pipe" });
  }

  /** The URL of a new, empty database. */
  async create(options = ""): Promise<string> {
    const name = `db_${randomUUID().slice(0, 8)}`;
    await this.query(`create database ${name} owner muster ${options}`);
    return `postgres://muster:${encodeURIComponent(this.password)}@127.0.0.1:${this.port}/${name}`;
  }

  /** As the superuser, in the database of that URL. */
  async query(text: string, url?: string) {
    const database = url ? new URL(url).pathname.slice(1) : "postgres";
    const client = new pg.Client({ host: "127.0.0.1", port: this.port, user: "root", database });
    await client.on("error", () => {}).connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  /** Ends it as a crash would. */
  crash(): Promise<void> {
    return this.#daemon.stop("SIGQUIT");
  }

  async resume(): Promise<void> {
    const settings = [`port=${this.port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
    const command = [...AS_USER, join(BIN, "postgres"), "-D", "data", ...settings.flatMap((each) => ["-c", each])];
    this.#daemon = new Daemon("postgres", this.#folder, command);
    await this.#daemon.until("it answered", () => this.query("select 1"));
  }

  async stop(): Promise<void> {
    await this.crash();
    removeFolder(this.#folder);
  }
}
