import { z } from "zod";
import { isPostgresUrl, POSTGRES_URL_RULE } from "../postgres-url.ts";
import { oidcConfig, rateLimitsConfig, trustedProxy } from "./access-config.ts";
import { channelsConfig } from "./channel.ts";
import { clusterManifest } from "./cluster.ts";
import { positiveDuration } from "./fields.ts";
import { blobStoreConfig, fileLimitsConfig } from "./file-config.ts";
import { describedKinds } from "./job-kind.ts";
import { partyName } from "./party.ts";
import { queueManifest } from "./queue.ts";
import { levels } from "./topology.ts";
import { userLimitsConfig } from "./user-limits.ts";
import { webhookConfig } from "./webhook.ts";

/** The file that `serve --config` reads. */
export const serverConfig = z.strictObject({
  listen: z.string().optional().describe("HOST:PORT; default: a free port on loopback"),
  tls: z
    .strictObject({ cert: z.string().min(1), key: z.string().min(1) })
    .optional()
    .describe("Files in PEM"),
  advertise: z
    .url({ protocol: /^https?$/, error: "must be a URL, such as https://muster.example.com:7420" })
    .optional()
    .describe("Where other parties and browsers reach this server"),
  trustedProxies: z.array(trustedProxy).default([]).describe("The addresses of the proxies that provide TLS"),
  oidc: oidcConfig.optional().describe("The identity provider"),
  rateLimits: rateLimitsConfig.prefault({}),
  userLimits: userLimitsConfig.prefault({}).describe("The most that one user may have"),
  metricsListen: z.string().optional().describe("HOST:PORT, for /metrics alone, with no token and no TLS"),
  logLevel: z.enum(["debug", "info", "warn", "error"]).default("info"),
  party: partyName.optional().describe("This installation's name among others"),
  jointLease: positiveDuration.optional().describe("How long parties first hold room for a joint job (default 10s)"),
  database: z.string().refine(isPostgresUrl, POSTGRES_URL_RULE).optional().describe("Default: SQLite, in the home"),
  databaseFile: z.string().min(1).optional().describe("Has the database's URL"),
  databasePasswordFile: z.string().min(1).optional(),
  blobStore: blobStoreConfig.prefault({}).describe("Where snapshots, outputs and the logs of pods are kept"),
  fileLimits: fileLimitsConfig.prefault({}),
  replicaHost: z.union([z.ipv6(), z.hostname()]).optional().describe("Where other replicas reach this one"),
  localCluster: z.boolean().default(true).describe('Whether a new installation starts with the cluster "local"'),
  retention: positiveDuration.optional().describe("How long a job's history stays after its end; default: for ever"),
  auditRetention: positiveDuration.optional().describe("How long the audit trail stays; default: for ever"),
  fairShareHalfLife: positiveDuration.optional().describe("How long until past usage counts half (default 1d)"),
  executorModules: z.array(z.string().min(1)).default([]).describe("Modules that add kinds of executor"),
  kubeconfig: z.string().min(1).optional().describe('Declares that cluster as "kubernetes"'),
  schedulerNames: z.array(z.string()).min(1).optional().describe("Those that it answers to there; default: muster"),
  topology: levels.optional().describe("The levels in which its nodes are wired, widest first"),
  webhook: webhookConfig.optional().describe("The admission webhook, which sends pods to Muster"),
  jobKinds: describedKinds.default([]).describe("Further kinds of Kubernetes object that are jobs"),
  channels: channelsConfig.default({}).describe("Where jobs may have notifications sent, by name"),
  clusters: z.array(clusterManifest).default([]).describe("Applied at every start"),
  queues: z.array(queueManifest).default([]).describe("Applied at every start"),
});

export type ServerConfig = z.output<typeof serverConfig>;
