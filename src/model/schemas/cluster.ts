import { z } from "zod";
import { CLUSTER_STATES } from "../lifecycles/cluster.ts";
import * as field from "./fields.ts";
import { nodeCounts } from "./node.ts";
import { quarantineRules } from "./quarantine.ts";
import { levels } from "./topology.ts";

const spec = z.strictObject({
  executor: field.name.describe("The kind of executor"),
  state: z.enum(["open", "paused"]).default("open").describe("paused: watched, but given no new work"),
  openToUsers: z.boolean().optional().describe("Lets those who are not admins run commands as the server's user"),
  topology: levels
    .optional()
    .describe("The levels in which its nodes are wired, widest first, such as zone, block and rack"),
  quarantine: quarantineRules.optional().describe("When its bad nodes are given no work"),
  options: z.record(z.string(), z.unknown()).default({}).describe("Read by the executor"),
});

export type ClusterSpec = z.output<typeof spec>;

export const clusterManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Cluster").default("Cluster"),
  metadata: z.strictObject({ name: field.name, labels: field.labels.optional(), createdAt: field.setByServer }),
  spec,
  status: field.setByServer,
});

export type ClusterManifest = z.input<typeof clusterManifest>;
export type ValidCluster = z.output<typeof clusterManifest>;

export const cluster = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Cluster"),
  metadata: field.storedMetadata,
  spec,
  status: z.object({
    state: z.enum(CLUSTER_STATES),
    ...field.statusText,
    capabilities: z.array(z.string()),
    nodes: z.int(),
    nodeStates: nodeCounts.describe("How many of the nodes are in each state"),
    capacity: field.strings,
    used: field.strings,
  }),
});

export type Cluster = z.output<typeof cluster>;
