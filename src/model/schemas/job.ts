import { z } from "zod";
import { footprintOf } from "../footprint.ts";
import { JOB_STATES } from "../lifecycles/job.ts";
import { TASK_STATES } from "../lifecycles/task.ts";
import { LIMITS } from "../limits.ts";
import { crossCheck } from "./cross-check.ts";
import * as field from "./fields.ts";
import { checkSpec } from "./job-checks.ts";
import { specFields, withDefaults, withRestartOnHang, withSize, writtenSpecFields } from "./job-spec.ts";
import { partyStatus } from "./party.ts";
import { shownSweepFields } from "./sweep.ts";

export type { Dependency, Group, JobSpec, PriorityClassRef } from "./job-spec.ts";

export const jobManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Job").default("Job"),
  metadata: z.strictObject({
    name: field.name,
    labels: field.labels.optional(),
    annotations: field.annotations.optional().describe("Any text, for people and tools. Everyone may read it"),
    id: z.string().max(64).optional().describe("Set by the server. With it, apply changes that job and no namesake"),
    number: field.setByServer,
    owner: field.setByServer,
    createdAt: field.setByServer,
    retryOf: field.setByServer,
  }),
  spec: writtenSpecFields
    .check(crossCheck(checkSpec))
    .transform((spec) => withSize(withDefaults(withRestartOnHang(spec)))),
  status: field.setByServer,
});

/** A job as a person writes it. */
export type JobManifest = z.input<typeof jobManifest>;
/** A job that has been checked, with its defaults filled in. */
export type ValidJob = z.output<typeof jobManifest>;

export const caller = z
  .strictObject({ workingDir: field.text(4096), env: z.record(field.variableName, field.argument) })
  .refine(
    ({ env }) => footprintOf(env, LIMITS.manifestBytes) <= LIMITS.manifestBytes,
    `the environment may be at most ${LIMITS.manifestBytes >> 20} MiB`,
  )
  .describe("Where and with what environment tasks run on the server's own machine. It is never shown again");

export type Caller = z.output<typeof caller>;

export const job = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Job"),
  metadata: z.object({
    name: z.string(),
    labels: z.record(z.string(), z.string()).optional(),
    annotations: field.strings.optional(),
    id: z.string(),
    number: z.int().describe("Rises, and is never used again. With `indexes`, that of its first task"),
    owner: z.string(),
    createdAt: field.timestamp,
    retryOf: z.string().optional().describe("The id of the job that `retry` made this one from"),
    parent: z.string().optional().describe("The id of the job of the Workflow that owns its object"),
    joint: z
      .object({ host: z.string(), job: z.string() })
      .optional()
      .describe("For this party's part of a joint job: its host, and its id there"),
    source: z
      .object({ cluster: z.string(), namespace: z.string(), kind: z.string(), name: z.string().optional() })
      .optional()
      .describe("For a job whose pods something else makes"),
  }),
  // What is shown of a sweep is one of the forms that a spec can have, so the type stays that of any spec.
  spec: specFields.extend(shownSweepFields) as unknown as typeof specFields,
  status: z.object({
    state: z.enum(JOB_STATES),
    ...field.statusText,
    cluster: z.string().optional(),
    held: z.boolean().optional().describe("No more of its tasks start until it is released"),
    attempt: z.int(),
    tasks: z.partialRecord(z.enum(TASK_STATES), z.int()).describe("Tasks, counted by the state of their last attempt"),
    waitingIndexes: z
      .string()
      .optional()
      .describe("With `indexes`: the tasks that wait for their first place, as in 5-9,12"),
    cancelledIndexes: z
      .string()
      .optional()
      .describe("With `indexes`: the tasks that were given up before they had a place"),
    parties: z.array(partyStatus).optional().describe("Of a joint job, at its host"),
    exitCode: z.int().optional().describe("Of the task that failed the job"),
    failedTask: z
      .object({ name: z.string(), attempt: z.int(), node: z.string().optional(), exitCode: z.int().optional() })
      .optional()
      .describe("The task that failed first, in the last attempt that had a failure"),
    requeues: z.int().optional().describe("How often a gang has queued again, at its time limit or by a policy"),
    rawStatus: z.string().optional().describe("The state of its object, in that object's words"),
    roles: z.record(z.string(), z.int()).optional().describe("How many pods of each role its object has at once"),
    children: z.array(z.string()).optional().describe("The ids of the jobs of the objects that its Workflow owns"),
    retriedBy: z.string().optional().describe("The id of the job that `retry` made from this one"),
    estimatedStartAt: field.timestamp.optional().describe("If all that is ahead of it runs to its time limit"),
    likelyStartAt: field.timestamp.optional().describe("If all that is ahead of it runs as long as such work has"),
    startedAt: field.timestamp.optional(),
    finishedAt: field.timestamp.optional(),
  }),
});

export type Job = z.output<typeof job>;
