// One server process: it takes its home, and then leads on SQLite, or joins the replicas on PostgreSQL.

import { userInfo } from "node:os";
import { Metrics } from "./api/metrics/metrics.ts";
import { startWebhook } from "./api/webhook/listener.ts";
import { kubernetesExecutorFor } from "./executors/kubernetes/kind.ts";
import { localExecutor } from "./executors/local/kind.ts";
import { ExecutorRegistry } from "./executors/registry.ts";
import { withDescribed } from "./formats/kinds/index.ts";
import { removeRunFile, writeRunFile } from "./home/run-file.ts";
import { writeServerFile } from "./home/server-file.ts";
import { ownerToken } from "./home/token.ts";
import { VERSION } from "./model/version.ts";
import { blobStoreFor } from "./server/blob-store.ts";
import { openChannels } from "./server/channels.ts";
import { Closers } from "./server/closers.ts";
import type { ListenAddress, ServerContext, ServerOptions } from "./server/context.ts";
import { checkNotLost, checkNotStandIn, markHome, postgresOf } from "./server/database.ts";
import { withErrorContext } from "./server/error-context.ts";
import { checkExposure } from "./server/exposure.ts";
import { lead } from "./server/leader.ts";
import { listenAlone } from "./server/listen-alone.ts";
import { localUrl } from "./server/listening.ts";
import { lockHome } from "./server/lock.ts";
import { createLog } from "./server/log.ts";
import { openMetricsPort } from "./server/metrics.ts";
import { openSqlite } from "./store/sqlite.ts";
import { Store } from "./store/store.ts";
import { WalReserve } from "./store/wal-reserve.ts";

export interface Server {
  readonly url: string;
  /** This rejects if the server cannot go on. The server must still be closed. */
  readonly ended: Promise<void>;
  /** Stops the server, and leaves all work running. */
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const closers = new Closers();
  try {
    return { ...(await start(options, closers)), close: closers.close };
  } catch (error) {
    await closers.close();
    throw error;
  }
}

async function start(options: ServerOptions, closers: Closers): Promise<Omit<Server, "close">> {
  const { home, config, background, simulation, webhook } = options;
  // The demo's parties would warn of each other as they stop.
  const log = createLog(simulation ? "error" : config.logLevel);
  const kinds = withDescribed(config.jobKinds);
  const kubernetes = kubernetesExecutorFor({ kinds, hasWebhook: webhook !== undefined });
  const registry = new ExecutorRegistry(simulation ? [simulation.executor] : [localExecutor, kubernetes]);
  for (const path of config.executorModules) await registry.load(path);
  const postgres = await postgresOf(config);
  await checkExposure(options);
  closers.add(await lockHome(home));
  if (options.background) checkNotStandIn(home, postgres, 'start it again with "muster serve"');
  checkNotLost(home, postgres);

  const context = {
    ...options,
    log,
    metrics: new Metrics(),
    executors: registry.all(),
    blobStoreOf: await blobStoreFor(config.blobStore, home),
    channels: await openChannels(config),
    token: ownerToken(home),
    user: userName(),
  };
  await openMetricsPort(context, closers);
  const { address, ended } = postgres
    ? await (await import("./server/replica.ts")).Replica.start(context, postgres, closers)
    : await startAlone(context, closers);
  if (webhook)
    closers.add(
      (await withErrorContext("cannot start the webhook", () => startWebhook({ ...webhook, kinds }, log))).close,
    );
  markHome(home, postgres);
  const url = localUrl(address);
  writeRunFile(home.urlFile, `${url}\n`);
  closers.add(() => removeRunFile(home.urlFile));
  writeServerFile(home, {
    url,
    token: context.token,
    pid: process.pid,
    version: VERSION,
    background,
    replica: postgres && true,
  });
  closers.add(() => removeRunFile(home.serverFile));
  log.info({ url, version: VERSION, home: home.dir }, "ready");
  closers.add(() => log.info({}, "stopping; tasks go on running"));
  return { url, ended };
}

async function startAlone(
  context: ServerContext,
  closers: Closers,
): Promise<{ address: ListenAddress; ended: Promise<void> }> {
  const { home } = context;
  const opening = `cannot open ${home.database}`;
  const reserve = await withErrorContext(opening, () => new WalReserve(home.database));
  const isSimulated = context.simulation !== undefined;
  const database = await withErrorContext(opening, () => openSqlite(home.database, { reserve, isSimulated }));
  closers.add(() => database.destroy());
  const forReads = await withErrorContext(opening, () => openSqlite(home.database, { readOnly: true }));
  closers.add(() => forReads.destroy());
  const leader = await reserve.draw(async () => {
    const store = await withErrorContext(opening, () => Store.open(database, undefined, forReads));
    return lead({ ...context, reserve }, store, closers);
  });
  return {
    address: await listenAlone(context, leader, closers),
    ended: new Promise((resolve) => closers.add(resolve)),
  };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid-${process.getuid?.()}`;
  }
}
