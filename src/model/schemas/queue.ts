import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { budgetStatus, budgets } from "./budget.ts";
import { convertedQueue } from "./converted-queue.ts";
import { crossCheck } from "./cross-check.ts";
import * as field from "./fields.ts";
import { idleGpus } from "./idle-gpus.ts";
import { labelSelector } from "./label-selector.ts";
import { nodeGroups } from "./node-group.ts";
import { limitedPeople, people, peopleOrEveryone } from "./people.ts";
import { placementRules } from "./placement-rule.ts";
import { POD_POWERS } from "./pod-template.ts";
import { checkQuota, quotaFields, resourceNames } from "./quota.ts";
import { claims } from "./volume.ts";

/** The queue that is there from the start. */
export const DEFAULT_QUEUE = "default";

const ceiling = { max: field.resources.optional(), maxRunningJobs: z.int().min(0).optional() };

const limitsOnPeople = {
  perUser: z.strictObject(ceiling).optional(),
  limits: z
    .array(z.strictObject({ for: limitedPeople, ...ceiling }))
    .max(LIMITS.queueList)
    .optional()
    .describe("For each user named, in place of perUser; and for the members of each group:NAME together"),
};

const priority = z.strictObject({
  offset: z.int32().optional().describe("Its priority beside its siblings (default 0)"),
  fence: z.boolean().optional().describe("false: a job's priority is added to that, and so counts outside the queue"),
});

const preemptionFields = {
  preemption: z.enum(["all", "reclaim", "none"]).optional().describe("What its jobs may displace (default all)"),
  preemptionDelay: field.duration.optional().describe("Its jobs displace nothing until they are this old"),
  reclaimFrom: z
    .enum(["all", "lowerOrEqualPriority", "lowerPriority", "none"])
    .optional()
    .describe("Which of other queues' work its jobs may displace for their min or share (default all)"),
  preemptsWithin: z.boolean().optional().describe("Its jobs displace only work in it and in the queues under it"),
  reclaimable: z.boolean().optional().describe("Whether other queues may displace its tasks (default true)"),
};

const access = z.strictObject({
  submit: peopleOrEveryone.optional().describe("Who may submit to it, besides its admins; default: every user"),
  admin: people.optional().describe("Who manages its jobs, and those of the queues under it, and sets submit"),
  namespaces: z
    .array(field.patterned(/^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$/, 63, 'use lower-case letters, digits and "-"'))
    .optional()
    .describe("Whose pods and objects may use it; default: every namespace"),
  namespaceSelectors: z
    .array(labelSelector)
    .max(LIMITS.labels)
    .optional()
    .describe("Its pods may be only in a namespace that one of these selects"),
});

const defaults = z.strictObject({
  image: z.string().min(1).max(1024).optional().describe("For the groups that have none"),
  volumes: claims.optional().describe("Claims that are added to a job, unless it mounts something at that path"),
  workingDir: field
    .patterned(/^\/[^\0]*$/, 4096, "write an absolute path")
    .optional()
    .describe("For the groups that have none, in a job with no files, inputs or outputs"),
});

export type QueueDefaults = z.output<typeof defaults>;

const template = z
  .strictObject({
    min: quotaFields.min,
    ...ceiling,
    priority: priority.optional(),
    ...preemptionFields,
    access: access.optional(),
  })
  .check(crossCheck(checkQuota))
  .describe("For the queues that placement rules make under it");

export type QueueTemplate = z.output<typeof template>;

const allQueues = z.strictObject({
  ...ceiling,
  ...limitsOnPeople,
  placement: placementRules.optional().describe("New work goes to the first of these queues that takes it"),
  template: template.optional(),
});

export type AllQueues = z.output<typeof allQueues>;

const specFields = z.strictObject({
  ...quotaFields,
  weight: z.number().min(0.001).max(1_000_000).default(1).describe("Its share of what is left, beside its siblings"),
  priority: priority.optional().describe("After min and before weight, the higher priority goes first"),
  order: z
    .enum(["fifo", "responsive"])
    .optional()
    .describe("After priority. fifo: by age. responsive: by least slowdown"),
  maxRunningJobs: z.int().min(0).optional(),
  ...limitsOnPeople,
  budgets: budgets.optional().describe("GPU-hours in a rolling period, for it or for each user"),
  resources: resourceNames
    .optional()
    .describe("The only resources that it and the queues under it give out; default: all"),
  nodeGroups: nodeGroups.optional().describe("The nodes that its tasks may use, best first, with its quota in each"),
  ...preemptionFields,
  minRuntime: field.duration.optional().describe("Its tasks are not preempted before this"),
  idleGpus: idleGpus.optional().describe("What follows when its work leaves its GPUs idle; default: nothing"),
  maxPriority: z.int32().optional().describe("For all but admins (default 0). When set, it caps pods' priority too"),
  maxGracePeriod: field.duration.optional().describe("Default 10m"),
  defaultTimeLimit: field.positiveDuration.optional(),
  maxTimeLimit: field.positiveDuration.optional(),
  objectTtl: field.duration.optional().describe("How long others' job objects stay once they end; default: for ever"),
  clusters: z.array(field.name).min(1).optional().describe("Where its jobs may run; default: all"),
  namespace: field.dnsLabel().optional().describe("Where its pods are made; default: the cluster's"),
  defaults: defaults.optional().describe("For its jobs that run in containers. Each field is inherited by itself"),
  access: access.optional(),
  allow: z
    .array(z.enum([...POD_POWERS, "datasets"]))
    .optional()
    .describe("Powers that users who are not admins may ask for"),
  aliases: z
    .array(field.patterned(/^([a-z0-9][a-z0-9-]*\/)?[A-Za-z0-9][\w.-]*$/, 317, "write NAME or NAMESPACE/NAME"))
    .optional()
    .describe("Other names by which jobs and pods may ask for it. NAMESPACE/NAME holds in that namespace only"),
  template: template.optional(),
  allQueues: allQueues.optional().describe("Only in the queue default: what holds for all queues together"),
  converted: convertedQueue.optional().describe("Written when another scheduler's object is converted"),
  state: z.enum(["open", "closed"]).default("open").describe("closed: it and its children take no new jobs"),
});

export type QueueSpec = z.output<typeof specFields>;

export const queueManifest = z
  .strictObject({
    apiVersion: field.apiVersion,
    kind: z.literal("Queue").default("Queue"),
    metadata: z.strictObject({ name: field.queueName, labels: field.labels.optional(), createdAt: field.setByServer }),
    spec: specFields.check(crossCheck(checkQuota)).prefault({}),
    status: field.setByServer,
  })
  .refine(({ metadata, spec }) => spec.allQueues === undefined || metadata.name === DEFAULT_QUEUE, {
    path: ["spec", "allQueues"],
    error: `is only for the queue ${DEFAULT_QUEUE}`,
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
    usedByNodeGroup: z.record(z.string(), field.strings).optional(),
    pending: field.strings.describe("Asked for by their waiting tasks, under each GPU model that they may take"),
    pendingByNodeGroup: z.record(z.string(), field.strings).optional().describe("Under each that they may use"),
    budgets: z.array(budgetStatus).optional().describe("For each of spec.budgets, in order"),
    defaults: defaults.optional().describe("What its jobs get: its own defaults, and those that it inherits"),
    owner: z.string().optional().describe('"api", or an object in a cluster; absent for a queue that nobody declares'),
    quotaType: z.enum(["none", "fixed", "elastic"]).describe("fixed: min equals max. elastic: it may borrow or lend"),
  }),
});

export type Queue = z.output<typeof queue>;
