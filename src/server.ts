// The only place where the rooms are wired together.
import { rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { createApp } from "./api/app.ts";
import { readBatch } from "./api/bodies.ts";
import { Control } from "./control/control.ts";
import { kubernetesExecutor } from "./executors/kubernetes/kind.ts";
import { localExecutor } from "./executors/local/kind.ts";
import { ExecutorRegistry } from "./executors/registry.ts";
import { createHome, type Home } from "./home/home.ts";
import { readServerFile, writeServerFile } from "./home/server-file.ts";
import { ownerToken } from "./home/token.ts";
import { MusterError, messageOf } from "./model/errors.ts";
import { type Manifest, validateManifest } from "./model/schemas/manifest.ts";
import { VERSION } from "./model/version.ts";
import { systemClock } from "./runtime/clock.ts";
import { openSqlite, tryLock } from "./store/sqlite.ts";
import { Store } from "./store/store.ts";

const LOCAL = { name: "local", spec: { executor: "local", state: "open", options: {} } } as const;
const LOCAL_PATIENCE_MS = 20_000;

export interface ServerOptions {
  readonly home: Home;
  readonly listen: { readonly host: string; readonly port: number };
  readonly executorModules: readonly string[];
  /** Applied at every start. */
  readonly manifests: readonly Manifest[];
  readonly background: boolean;
  /** Of fair share's memory. */
  readonly halfLifeMs?: number;
}

export interface Server {
  readonly url: string;
  /** Leaves all work running. */
  close(): Promise<void>;
}

type Undo = () => unknown;

export async function startServer(options: ServerOptions): Promise<Server> {
  const undo: Undo[] = [];
  const close = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    return { url: await start(options, undo), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function start(options: ServerOptions, undo: Undo[]): Promise<string> {
  const { home, listen, manifests, background } = options;
  const log = pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
  const executors = new ExecutorRegistry([localExecutor, kubernetesExecutor]);
  for (const path of options.executorModules) await executors.load(path);

  const unlock = await naming(`cannot use ${home.dir}`, () => lock(home));
  undo.push(unlock);
  const database = await naming(`cannot open ${home.database}`, () => openSqlite(home.database));
  undo.push(() => database.destroy());
  const store = await naming(`cannot open ${home.database}`, () => Store.open(database));

  const dataDir = (cluster: string): string => join(home.clusters, cluster);
  const control = await Control.start({
    store,
    executors,
    log,
    dataDir,
    halfLifeMs: options.halfLifeMs,
    clock: systemClock,
    firstClusters: [LOCAL],
  });
  undo.push(() => control.close());
  const [token, user] = [ownerToken(home), userName()];
  if (manifests.length > 0) {
    const declared = readBatch({ items: manifests }, (item) => validateManifest(item));
    await control.commands.apply({ user, isAdmin: true, onOwnMachine: true }, declared);
  }
  // So that the first job can be told at once whether it fits.
  await control.firstContact(LOCAL.name, AbortSignal.timeout(LOCAL_PATIENCE_MS));

  const app = await createApp({ control, log, token, user });
  undo.push(() => app.close());
  await naming(`cannot listen on ${listen.host}:${listen.port}`, () => app.listen(listen));
  const url = urlOf(app.server.address() as AddressInfo);
  writeServerFile(home, { url, token, pid: process.pid, version: VERSION, background });
  undo.push(() => rmSync(home.serverFile, { force: true }));
  log.info({ url, version: VERSION, home: home.dir }, "ready");
  undo.push(() => log.info({}, "stopping; tasks go on running"));
  return url;
}

function lock(home: Home): Undo {
  createHome(home);
  const unlock = tryLock(home.lock);
  if (unlock) return unlock;
  const other = readServerFile(home);
  const which = other ? ` (pid ${other.pid}, at ${other.url})` : "";
  throw new MusterError("Conflict", `another server${which} is using it; stop that one, or set MUSTER_HOME`);
}

/** Says what was being done, since the system's own errors seldom do. */
async function naming<Result>(what: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new MusterError(error instanceof MusterError ? error.code : "Unavailable", `${what}: ${messageOf(error)}`);
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid-${process.getuid?.()}`;
  }
}

function urlOf({ address, port }: AddressInfo): string {
  const host = address === "0.0.0.0" ? "127.0.0.1" : address === "::" ? "::1" : address;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
