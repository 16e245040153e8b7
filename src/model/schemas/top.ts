import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";
import { queryText } from "./page-query.ts";

const text = queryText().min(1);
const figure = z.number().optional();

export const topQuery = z.strictObject({
  job: text.optional().describe("An id or a name"),
  queue: text.optional().describe("This queue and those under it"),
  user: text.optional(),
  node: text.optional(),
  sort: z.enum(["cpu", "memory", "gpu", "idle"]).default("cpu").describe("Highest first; idle: the longest idle GPUs"),
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(100),
});

const runningTask = z.object({
  job: z.string().describe("The job's id"),
  name: z.string().describe("The job's name"),
  task: z.string(),
  owner: z.string(),
  queue: z.string(),
  cluster: z.string(),
  node: z.string(),
  resources: field.strings.describe("What it holds"),
  startedAt: field.timestamp,
  cpu: figure.describe("The cores in use"),
  memory: figure.describe("In bytes"),
  gpuUtilization: figure.describe("The mean of its GPUs, from 0 to 100"),
  gpuMemory: figure.describe("In bytes, on the fullest of its GPUs"),
  gpuMemoryTotal: figure,
  gpusIdleSince: field.timestamp.optional(),
});

export const top = z.object({
  items: z.array(runningTask).describe("What was not measured is left out"),
  total: z.int().describe("How many tasks match, with those beyond the limit"),
});

export type TopQuery = z.output<typeof topQuery>;
export type RunningTask = z.output<typeof runningTask>;
export type Top = z.output<typeof top>;
