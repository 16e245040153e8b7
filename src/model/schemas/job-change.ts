import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";
import { group, specFields } from "./job-spec.ts";

const { timeLimit, parallelism, after } = specFields.shape;

/** What `update` and `retry` can change. A field that is left out stays as it is. */
export const jobChange = z.strictObject({
  timeLimit,
  priority: z.int32().optional(),
  queue: field.queueName.optional(),
  parallelism,
  after: after.describe("Takes the place of all that the job waits for. An empty list waits for nothing"),
  resources: field.taskResources.optional().describe("Of each task. Those that are not named stay as they are"),
  gpuModels: group.shape.gpuModels,
  group: z.string().max(LIMITS.groupNameLength).optional().describe("Whose resources, if the job has several groups"),
});

/** A change as a person writes it. */
export type JobChange = z.input<typeof jobChange>;
export type ValidChange = z.output<typeof jobChange>;

export const taskCancellation = z.strictObject({
  tasks: z
    .string()
    .max(LIMITS.argumentLength)
    .describe("Indexes, ranges such as 1-8, or GROUP-INDEX, joined by commas"),
});

export const killRequest = z.strictObject({
  task: z.string().describe("GROUP-INDEX"),
  attempt: z.int().min(1).optional().describe("Only if this attempt is the one that runs, so that a repeat is safe"),
  force: z.boolean().optional().describe("Gives up on a swarm's member that cannot be reached, and so frees its items"),
});
export type KillRequest = z.output<typeof killRequest>;
