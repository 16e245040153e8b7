// One server process: it takes its home, and then leads on SQLite, or joins the replicas on PostgreSQL.

import { rmSync } from "node:fs";
import { userInfo } from "node:os";
import { Metrics } from "./api/metrics/metrics.ts";
import { startWebhook } from "./api/webhook/listener.ts";
import { kubernetesExecutor, kubernetesExecutorWithWebhook } from "./executors/kubernetes/kind.ts";
import { localExecutor } from "./executors/local/kind.ts";
import { ExecutorRegistry } from "./executors/registry.ts";
import { writePrivateFile } from "./home/home.ts";
import { writeServerFile } from "./home/server-file.ts";
import { ownerToken } from "./home/token.ts";
import { VERSION } from "./model/version.ts";
import { Closers } from "./server/closers.ts";
import { checkNotStandIn, markHome, postgresOf } from "./server/database.ts";
import { checkExposure } from "./server/exposure.ts";
import { openFront } from "./server/front.ts";
import { lead } from "./server/leader.ts";
import { localUrl } from "./server/listening.ts";
import { lockHome } from "./server/lock.ts";
import { createLog } from "./server/log.ts";
import { openMetricsPort } from "./server/metrics.ts";
import { naming } from "./server/naming.ts";
import type { Address, ServerOptions, Setting } from "./server/setting.ts";
import { openSqlite } from "./store/sqlite.ts";
import { Store } from "./store/store.ts";

export interface Server {
  readonly url: string;
  /** Rejects if it cannot go on. It must still be closed. */
  readonly ended: Promise<void>;
  /** Leaves all work running. */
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
  const log = createLog(simulation ? "warn" : config.logLevel);
  const kubernetes = webhook ? kubernetesExecutorWithWebhook : kubernetesExecutor;
  const registry = new ExecutorRegistry(simulation ? [simulation.executor] : [localExecutor, kubernetes]);
  for (const path of config.executorModules) await registry.load(path);
  const postgres = await postgresOf(config);
  await checkExposure(options);
  closers.add(await lockHome(home));
  checkNotStandIn(options, postgres);

  const setting = {
    ...options,
    log,
    metrics: new Metrics(),
    executors: registry.all(),
    token: ownerToken(home),
    user: userName(),
  };
  await openMetricsPort(setting, closers);
  const { address, ended } = postgres
    ? await (await import("./server/replica.ts")).Replica.start(setting, postgres, closers)
    : await startAlone(setting, closers);
  if (webhook) closers.add((await naming("cannot start the webhook", () => startWebhook(webhook, log))).close);
  markHome(options, postgres);
  const url = localUrl(address);
  writePrivateFile(home.urlFile, `${url}\n`);
  closers.add(() => rmSync(home.urlFile, { force: true }));
  writeServerFile(home, {
    url,
    token: setting.token,
    pid: process.pid,
    version: VERSION,
    background,
    replica: postgres && true,
  });
  closers.add(() => rmSync(home.serverFile, { force: true }));
  log.info({ url, version: VERSION, home: home.dir }, "ready");
  closers.add(() => log.info({}, "stopping; tasks go on running"));
  return { url, ended };
}

async function startAlone(setting: Setting, closers: Closers): Promise<{ address: Address; ended: Promise<void> }> {
  const { home } = setting;
  const database = await naming(`cannot open ${home.database}`, () => openSqlite(home.database));
  closers.add(() => database.destroy());
  const store = await naming(`cannot open ${home.database}`, () => Store.open(database));
  const leader = await lead(setting, store, closers);
  return { address: await openFront(setting, leader, closers), ended: new Promise((resolve) => closers.add(resolve)) };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid-${process.getuid?.()}`;
  }
}
