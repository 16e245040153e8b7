// Answers that look across many objects at once.
import { z } from "zod";
import { JOB_STATES } from "../lifecycles/job.ts";
import * as field from "./fields.ts";
import { job } from "./job.ts";
import { node } from "./node.ts";
import { pageQuery, queryText } from "./page-query.ts";
import { forecast } from "./requests.ts";

const jobCounts = { runningJobs: z.number(), waitingJobs: z.number() };

export const summary = z.object({
  ...jobCounts,
  jobs: z.partialRecord(z.enum(JOB_STATES), z.int()).describe("Those that have not ended, counted by state"),
  longestWaiting: z.array(job).describe("The first few of those that wait for room"),
  users: z
    .array(z.object({ queue: z.string(), user: z.string(), ...jobCounts, used: field.strings }))
    .describe("Each user in each queue where they have such a job"),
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
  queues: z.array(z.object({ name: z.string(), used: levels })).describe("The busiest queues at the top of the tree"),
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

export const scheduleQuery = pageQuery.extend({ search: queryText().optional().describe("A part of a node's name") });
export type ScheduleQuery = z.output<typeof scheduleQuery>;

export const nodeSchedule = z.object({ node, running: z.array(slot), reserved: slot.optional() });
export type NodeSchedule = z.output<typeof nodeSchedule>;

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
