import { z } from "zod";
import * as field from "./fields.ts";
import { queryText } from "./page-query.ts";

const text = queryText().min(1);

export const usageQuery = z.strictObject({
  since: text.default("30d").describe("A time, or a duration back from now"),
  until: text.optional().describe("The same; default: now"),
  queue: text.optional().describe("This queue and those under it"),
  user: text.optional(),
  by: z.enum(["queue", "user"]).optional().describe("Default: a row for each user in each queue"),
});
export type UsageQuery = z.output<typeof usageQuery>;

const hours = z.object({
  gpuHours: z.number(),
  gpuHoursByModel: z.record(z.string(), z.number()).describe("GPUs of no known model are only in gpuHours"),
  measuredGpuHours: z.number().describe("The part of gpuHours in which utilization was measured"),
  idleGpuHours: z.number().optional().describe("The part of that in which GPUs were idle; absent if none was measured"),
  cpuHours: z.number(),
  memoryGibHours: z.number(),
});
export type Hours = z.output<typeof hours>;

export const usageReport = z.object({
  since: field.timestamp,
  until: field.timestamp.describe("Never later than now"),
  items: z.array(z.object({ queue: z.string().optional(), user: z.string().optional(), ...hours.shape })),
  total: hours,
});
export type UsageReport = z.output<typeof usageReport>;
