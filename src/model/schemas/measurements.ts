import { z } from "zod";
import * as field from "./fields.ts";
import { queryText } from "./page-query.ts";

export const measurementsQuery = z.strictObject({ group: queryText().optional().describe("Default: the job's first") });
export type MeasurementsQuery = z.output<typeof measurementsQuery>;

const level = z.object({
  mean: z.number().optional().describe("For one task, over the tasks and the time that were measured"),
  highest: z.number().describe("Of any task, at any reading"),
  held: z.number().optional().describe("What a task had: its request, or all of its GPU's memory"),
});
export type MeasuredLevel = z.output<typeof level>;

export const measurements = z.object({
  group: z.string(),
  stepSeconds: z.int(),
  items: z
    .array(
      z.object({
        at: field.timestamp.describe("The start of the step"),
        cpu: level.optional().describe("Cores"),
        memory: level.optional().describe("Bytes"),
        gpuUtilization: level.optional().describe("In percent, as the mean of a task's GPUs"),
        gpuMemory: level.optional().describe("Bytes, of a task's fullest GPU"),
      }),
    )
    .describe("Every step from the first reading to the last. What was not measured is left out of it"),
});
export type Measurements = z.output<typeof measurements>;
