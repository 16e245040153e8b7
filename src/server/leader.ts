// The only place where the modules are wired together.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { FastifyInstance } from "fastify";
import { loadOidc } from "../api/access/oidc/routes.ts";
import { createApp } from "../api/app.ts";
import { readBatch } from "../api/checker/manifests.ts";
import type { Replicas } from "../api/replicas/replicas.ts";
import type { Control } from "../control/index.ts";
import { ExecutorRegistry } from "../executors/registry.ts";
import { Federation } from "../federation/federation.ts";
import { dialWebSocket } from "../federation/wire/websocket.ts";
import { HomeKeyring } from "../home/keyring.ts";
import { parseDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import { inBytes } from "../model/schemas/file-config.ts";
import { validateManifest } from "../model/schemas/manifest.ts";
import { systemClock } from "../runtime/clock.ts";
import type { Store } from "../store/store.ts";
import { makeBackup, removeDrafts } from "./backup.ts";
import { whyNoFiles } from "./blob-store.ts";
import type { Closers } from "./closers.ts";
import type { ServerContext } from "./context.ts";
import { HeapRoom } from "./heap-room.ts";
import { jobLimitsOf } from "./job-limits.ts";
import { leaderReadingsOf } from "./metrics.ts";

const LOCAL = { name: "local", spec: { executor: "local", state: "open", options: {} } } as const;
/** The build puts the console and the checker beside the bundle. */
const CONSOLE_DIR = fileURLToPath(new URL("console", import.meta.url));
const CHECKER = new URL("checker.js", import.meta.url);
const LOCAL_CONTACT_TIMEOUT_MS = 20_000;

export interface Leader {
  readonly control: Control;
  readonly federation: Federation;
  /** The API, which is not listening yet. */
  readonly app: FastifyInstance;
}

/** Starts everything that runs only at the leader, the one writer of a database. */
export async function lead(
  context: ServerContext,
  store: Store,
  closers: Closers,
  replicas?: Replicas,
): Promise<Leader> {
  const { home, config, manifests, log, metrics, token, user } = context;
  const leaseMs = config.jointLease === undefined ? undefined : parseDuration(config.jointLease);
  const blobs = context.blobStoreOf(store.installation);
  const keyring = new HomeKeyring(home);
  await store.encryptClearCallers(keyring).catch((error: unknown) => {
    // A full disk must not keep the server from starting, since deleting jobs is the way to free it.
    log.error({ cause: messageOf(error) }, "cannot encrypt the environments that an earlier version stored");
  });
  const heapRoom = new HeapRoom();
  const { control, federation } = await Federation.start(
    {
      store,
      keyring,
      executors: new ExecutorRegistry(context.executors),
      log,
      dataDir: (cluster) => join(home.clusters, cluster),
      blobs,
      whyNoFiles: await whyNoFiles(config.blobStore, blobs, store, replicas !== undefined),
      fileLimits: inBytes(config.fileLimits),
      jobLimits: { ...jobLimitsOf(config.userLimits), liveJobsInAll: () => heapRoom.jobs },
      halfLifeMs: config.fairShareHalfLife === undefined ? undefined : parseDuration(config.fairShareHalfLife),
      retentionMs: config.retention === undefined ? undefined : parseDuration(config.retention),
      auditRetentionMs: config.auditRetention === undefined ? undefined : parseDuration(config.auditRetention),
      clock: context.simulation?.clock ?? systemClock,
      urlFile: context.home.urlFile,
      firstClusters: config.localCluster ? [LOCAL] : [],
      channels: context.channels,
      confirmLead: replicas?.confirmLead,
      meters: metrics.meters,
      reserve: context.reserve,
    },
    { party: config.party, leaseMs, dial: dialWebSocket },
  );
  closers.add(() => control.close());
  closers.add(heapRoom.watch(() => control.liveJobs));
  closers.add(metrics.lead(() => leaderReadingsOf(control, federation, replicas)));
  if (manifests.length > 0) {
    const declared = readBatch({ items: manifests }, (item) => validateManifest(item));
    await control.commands.apply({ user, isAdmin: true, onOwnMachine: true, via: { action: "configure" } }, declared);
  }
  // Waits for the local cluster, so that the first job can be told at once whether it fits.
  await control.firstContact(LOCAL.name, AbortSignal.timeout(LOCAL_CONTACT_TIMEOUT_MS));
  control.insights.samples.start();
  control.files.collector.start();
  context.simulation?.started(control);

  removeDrafts(home);
  const app = await createApp({
    control,
    federation,
    log,
    metrics,
    token,
    user,
    replicas,
    trustedProxies: config.trustedProxies,
    rateLimits: config.rateLimits,
    jobKinds: config.jobKinds,
    oidc: config.oidc && (await loadOidc(config.oidc, config.advertise ?? "")),
    makeBackup: (signal) => makeBackup(context, signal),
    consoleDir: CONSOLE_DIR,
    checkerProgram: CHECKER,
    userLimits: config.userLimits,
  });
  closers.add(() => app.close());
  return { control, federation, app };
}
