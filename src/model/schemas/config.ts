import { z } from "zod";
import { clusterManifest } from "./cluster.ts";
import { positiveDuration } from "./fields.ts";
import { queueManifest } from "./queue.ts";

/** The file that `serve --config` reads. */
export const serverConfig = z.strictObject({
  listen: z.string().optional().describe("HOST:PORT; default: a free port on loopback"),
  fairShareHalfLife: positiveDuration.optional().describe("How long until past usage counts half (default 1d)"),
  executorModules: z.array(z.string().min(1)).default([]).describe("Modules that add kinds of executor"),
  kubeconfig: z.string().min(1).optional().describe('Declares that cluster as "kubernetes"'),
  schedulerNames: z.array(z.string()).min(1).optional().describe("Those that it answers to there; default: muster"),
  clusters: z.array(clusterManifest).default([]).describe("Applied at every start"),
  queues: z.array(queueManifest).default([]).describe("Applied at every start"),
});

export type ServerConfig = z.output<typeof serverConfig>;
