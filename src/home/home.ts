import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** Where one installation keeps its files. The server and the command line meet here. */
export interface Home {
  readonly dir: string;
  readonly database: string;
  /** This file exists if the last server of this home was on PostgreSQL. */
  readonly postgresMark: string;
  readonly lock: string;
  readonly token: string;
  /** A folder of the keys that callers' environments are encrypted with. */
  readonly keys: string;
  readonly serverFile: string;
  /** This file holds the server's address and no secret, so that swarms' members can read it. */
  readonly urlFile: string;
  readonly serverLog: string;
  readonly config: string;
  readonly login: string;
  readonly clusters: string;
  /** The blob store, unless the configuration names another. */
  readonly blobs: string;
  /** What the command line remembers only to save time. */
  readonly cache: string;
}

export function findHome(env: NodeJS.ProcessEnv = process.env): Home {
  const xdg = env.XDG_STATE_HOME;
  const state = xdg && isAbsolute(xdg) ? xdg : join(homedir(), ".local", "state");
  const dir = resolve(env.MUSTER_HOME || join(state, "muster"));
  return {
    dir,
    database: join(dir, "muster.db"),
    postgresMark: join(dir, "on-postgres"),
    lock: join(dir, "server.lock"),
    token: join(dir, "token"),
    keys: join(dir, "keys"),
    serverFile: join(dir, "server.json"),
    urlFile: join(dir, "server.url"),
    serverLog: join(dir, "server.log"),
    config: join(dir, "config.yaml"),
    login: join(dir, "login.json"),
    clusters: join(dir, "clusters"),
    blobs: join(dir, "blobs"),
    cache: join(dir, "cache"),
  };
}

export function createHome(home: Home): void {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
}

/** Writes a file that only its owner can read, and that no reader ever sees half written. */
export function writePrivateFile(path: string, content: string): void {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  chmodSync(draft, 0o600);
  renameSync(draft, path);
}
