import { z } from "zod";
import { toAmounts } from "../resources.ts";
import { type Checker, crossCheck } from "./cross-check.ts";
import * as field from "./fields.ts";
import { people } from "./people.ts";
import { POD_POWERS } from "./pod-template.ts";

const specFields = z.strictObject({
  min: field.resources.optional().describe("Guaranteed. Lent out while idle, and taken back on demand"),
  max: field.resources.optional(),
  weight: z.number().min(0.001).max(1_000_000).default(1).describe("Its share of what is left, beside its siblings"),
  order: z
    .enum(["fifo", "responsive"])
    .optional()
    .describe("After priority. fifo: by age. responsive: by least slowdown"),
  maxRunningJobs: z.int().min(0).optional(),
  perUser: z.strictObject({ max: field.resources.optional(), maxRunningJobs: z.int().min(0).optional() }).optional(),
  preemption: z.enum(["all", "reclaim", "none"]).optional().describe("What its jobs may displace (default all)"),
  minRuntime: field.duration.optional().describe("Its tasks are not preempted before this"),
  maxPriority: z.int32().optional().describe("For all but admins (default 0). When set, it caps pods' priority too"),
  maxGracePeriod: field.duration.optional().describe("Default 10m"),
  defaultTimeLimit: field.positiveDuration.optional(),
  maxTimeLimit: field.positiveDuration.optional(),
  objectTtl: field.duration.optional().describe("How long others' job objects stay once they end; default: for ever"),
  clusters: z.array(field.name).min(1).optional().describe("Where its jobs may run; default: all"),
  namespace: field.dnsLabel().optional().describe("Where its pods are made; default: the cluster's"),
  access: z
    .strictObject({
      submit: people.optional().describe("Who may submit to it, besides its admins; default: every user"),
      admin: people.optional().describe("Who manages its jobs, and those of the queues under it, and sets submit"),
      namespaces: z
        .array(field.dnsLabel())
        .optional()
        .describe("Whose pods and objects may use it; default: every namespace"),
    })
    .optional(),
  allow: z
    .array(z.enum([...POD_POWERS, "datasets"]))
    .optional()
    .describe("Powers that users who are not admins may ask for"),
  aliases: z
    .array(field.patterned(/^([a-z0-9][a-z0-9-]*\/)?[A-Za-z0-9][\w.-]*$/, 317, "write NAME or NAMESPACE/NAME"))
    .optional()
    .describe("Other names by which jobs and pods may ask for it. NAMESPACE/NAME holds in that namespace only"),
  state: z.enum(["open", "closed"]).default("open").describe("closed: it and its children take no new jobs"),
});

export type QueueSpec = z.output<typeof specFields>;

function checkSpec(spec: QueueSpec, { refuse, isSound }: Checker): void {
  if (!isSound("min") || !isSound("max")) return;
  const max = toAmounts(spec.max);
  for (const [resource, amount] of toAmounts(spec.min)) {
    if (amount <= (max.get(resource) ?? amount)) continue;
    refuse(["min", resource], `is more than max (${spec.max?.[resource]})`);
  }
}

export const queueManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Queue").default("Queue"),
  metadata: z.strictObject({ name: field.queueName, labels: field.labels.optional(), createdAt: field.setByServer }),
  spec: specFields.check(crossCheck(checkSpec)).prefault({}),
  status: field.setByServer,
});

export type QueueManifest = z.input<typeof queueManifest>;
export type ValidQueue = z.output<typeof queueManifest>;

export const queue = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Queue"),
  metadata: field.storedMetadata,
  spec: specFields,
  status: z.object({
    state: z.enum(["Open", "Closed", "Draining"]).describe("Draining: it is deleted once its jobs have ended"),
    used: field.strings.describe("Held by its tasks and its children's"),
    pending: field.strings.describe("Asked for by their waiting tasks"),
    owner: z.string().optional().describe('"api", or an object in a cluster; absent for a queue that nobody declares'),
    quotaType: z.enum(["none", "fixed", "elastic"]).describe("fixed: min equals max. elastic: it may borrow or lend"),
  }),
});

export type Queue = z.output<typeof queue>;
