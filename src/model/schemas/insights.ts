// Answers that look across many objects at once.
import { z } from "zod";
import { JOB_STATES } from "../lifecycles/job.ts";
import * as field from "./fields.ts";
import { job } from "./job.ts";
import { node, nodeCounts } from "./node.ts";
import { pageQuery, position, queryText } from "./page-query.ts";
import { forecast } from "./requests.ts";

const jobCounts = { runningJobs: z.number(), waitingJobs: z.number() };

export const summaryQuery = z.strictObject({
  requests: z.stringbool().optional().describe("Also gives waitingFor, for which each waiting job is looked at"),
});
export type SummaryQuery = z.output<typeof summaryQuery>;

const holding = z.object({
  queue: z.string(),
  user: z.string(),
  ...jobCounts,
  swarms: z.int(),
  used: field.strings.describe("By those jobs and swarms"),
  measuredGpus: z.number().describe("How many of the GPUs in used have a utilization that is known now"),
  idleGpus: z.number().optional().describe("How many of those are idle; absent if none is measured"),
});

export const summary = z.object({
  ...jobCounts,
  waitingFor: field.strings.optional().describe("What the tasks of the waitingJobs ask for, all together"),
  jobs: z.partialRecord(z.enum(JOB_STATES), z.int()).describe("Those that have not ended, counted by state"),
  longestWaiting: z.array(job).describe("The first few of those that wait for room"),
  users: z.array(holding).describe("Each user in each queue where they have such a job, or a swarm"),
});
export type Summary = z.output<typeof summary>;

const levels = z.object({ gpu: z.number(), cpu: z.number(), memory: z.number().describe("In bytes") });
export type Levels = z.output<typeof levels>;

const usageSample = z.object({
  at: field.timestamp.describe("The start of the step that it is the mean of"),
  capacity: levels,
  used: levels.describe("Others' pods too"),
  pending: levels,
  ...jobCounts,
  queues: z.array(z.object({ name: z.string(), used: levels })).describe("The period's busiest at the top of the tree"),
});
export type UsageSample = z.output<typeof usageSample>;

export const usageHistoryQuery = z.strictObject({
  since: queryText().default("6h").describe("A time, or a duration back from now"),
});

export const usageHistory = z.object({
  stepSeconds: z.int(),
  items: z.array(usageSample).describe("Oldest first. There are none for times when no server ran"),
});
export type UsageHistory = z.output<typeof usageHistory>;

const slot = z.object({
  job: z.string().describe("The job's id"),
  name: z.string(),
  owner: z.string(),
  queue: z.string(),
  swarm: z.string().optional().describe("The swarm that the tasks are members of"),
  tasks: z.int().describe("Room that is held for a PodGroup's minResources counts as none"),
  resources: field.strings.describe("Of all of those tasks, and of that room"),
  startAt: field.timestamp.optional().describe("Absent for a reservation that waits for work with no time limit"),
  endAt: field.timestamp.optional().describe("By its time limit, if it has one"),
  backfilled: z.boolean().optional().describe("It went ahead of the node's reservation, and ends before that starts"),
});
export type Slot = z.output<typeof slot>;

export const scheduleQuery = pageQuery.extend({
  search: queryText().optional().describe("Words, each a part of a node's name, labels, GPU model, state or message"),
  state: queryText().optional().describe("States of nodes, joined by commas. Stranded: it has stranded GPUs"),
  queue: queryText().optional().describe("The nodes that run work of this queue, or of those under it"),
  node: queryText().optional().describe("Only the node of this name"),
  order: z.enum(["name", "topology"]).optional().describe("topology: by domain, and a page ends where a domain does"),
});
export type ScheduleQuery = z.output<typeof scheduleQuery>;

/** The parts add up to the capacity. */
const gpuCounts = z.object({
  used: z.number(),
  reserved: z.number().describe("Idle, and kept for a job that is yet to start"),
  free: z.number(),
  stranded: z.number().describe("Idle, on a node that has no CPU, memory or pod slot left for a task"),
  unavailable: z.number().describe("Idle, on a node or a cluster that takes no work"),
});
export type GpuCounts = z.output<typeof gpuCounts>;

const domainPath = z
  .array(z.string().nullable())
  .describe("Its value at each level, widest first; null if it has none");
export type DomainPath = z.output<typeof domainPath>;

const nodeSchedule = z.object({
  node,
  running: z.array(slot),
  reserved: slot.optional(),
  gpus: gpuCounts,
  hindrance: z
    .object({ kind: z.enum(["stranded", "unavailable"]), message: z.string() })
    .optional()
    .describe("Why no task can have what is idle on it"),
  domain: domainPath,
});
export type NodeSchedule = z.output<typeof nodeSchedule>;

const nodeTally = z.object({
  states: nodeCounts.describe("Whatever state the query names"),
  stranded: z.int().describe("How many nodes have stranded GPUs, whatever state the query names"),
  gpus: gpuCounts,
  promisedGpus: z.number().describe("Those of the used GPUs that are reserved for when their work has ended"),
  queues: z
    .array(z.object({ name: z.string(), gpus: z.number(), tasks: z.int() }))
    .describe("What runs, by the queues at the top of the tree. Others' pods have the rest of the used GPUs"),
  domains: z
    .array(z.object({ path: domainPath, nodes: z.int(), gpus: gpuCounts }))
    .describe("The domains, of every level, that have a node on the page"),
});
export type NodeTally = z.output<typeof nodeTally>;

export const schedule = z.object({
  items: z.array(nodeSchedule),
  next: z.string().optional().describe("The cursor of the next page"),
  position: position.optional().describe("If the query asked for a count"),
  tally: nodeTally.optional().describe("Of the matching nodes on all pages, if the query asked for a count"),
});
export type Schedule = z.output<typeof schedule>;

export const jobGraph = z.object({
  jobs: z.array(z.object({ id: z.string(), name: z.string(), state: z.enum(JOB_STATES) })).describe("Oldest first"),
  edges: z.array(z.object({ from: z.string(), to: z.string().describe("The one that waits"), condition: z.string() })),
  truncated: z.boolean().describe("There are more, further away"),
});
export type JobGraph = z.output<typeof jobGraph>;

export const checkRequest = z.strictObject({
  text: z
    .string()
    .max(256 * 1024)
    .describe("Jobs, as YAML or JSON"),
});

const remark = z.object({ line: z.int().optional(), column: z.int().optional(), message: z.string() });
export type Remark = z.output<typeof remark>;

export const checkResult = z.object({
  faults: z.array(remark),
  warnings: z.array(remark).describe("What could not be carried over from another system's manifest"),
  manifests: z.array(z.unknown()).describe("What to submit; none if there are faults"),
  forecasts: z.array(forecast),
  objection: z.string().optional().describe("Why it would be in vain for the caller to submit the manifests"),
});
export type CheckResult = z.output<typeof checkResult>;
