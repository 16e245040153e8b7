// What a host and a member tell each other about a joint job. A field that is not named here does not cross a link.
import { z } from "zod";
import { revealed } from "../hidden-characters.ts";
import { JOB_STATES } from "../lifecycles/job.ts";
import { TASK_STATES } from "../lifecycles/task.ts";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";
import { group, specFields } from "./job-spec.ts";

/** A larger part reports only its first tasks one by one. The counts cover all of them. */
export const MOST_REPORTED_TASKS = 256;
export const MOST_MESSAGE_LENGTH = 1024;

export const jobId = z.string().regex(/^[a-z][a-z0-9]{0,31}$/);
export const reasonCode = z.string().regex(/^[A-Za-z]{1,64}$/);
/** Another party's words are quoted within this one's messages, so none may hide or reorder what is around them. */
export const partyMessage = z.string().max(MOST_MESSAGE_LENGTH).overwrite(revealed);
const counter = z.int32().min(0);
const span = z
  .int()
  .min(1)
  .max(2 ** 40);

/** What a member is asked to run. */
export const offer = z.strictObject({
  name: field.name,
  spec: specFields
    .pick({ parallelism: true, timeLimit: true, retries: true, gracePeriod: true, pendingTtl: true })
    .extend({
      gang: z.enum(["hard", "none"]),
      groups: z
        .array(group.omit({ party: true }))
        .min(1)
        .max(LIMITS.groups),
    }),
  ranks: z.strictObject({
    first: z.array(counter).max(LIMITS.groups).describe("Of each of its groups"),
    size: counter,
    least: counter,
  }),
});

/** What the host wants of a party now. It replaces the one before, and holds durations but never times. */
export const order = z.strictObject({
  attempt: counter.min(1).describe("A higher one ends all before it"),
  run: counter.min(1).optional().describe("The same, not counting attempts that ended before their commit"),
  step: z.enum(["wait", "hold", "start", "go", "suspend", "cancel", "fail"]),
  leaseMs: span.describe("How long to hold room without hearing `start`"),
  confirmMs: span.describe("How long to run without hearing `go`"),
  retriesSpent: counter,
  port: z.int().min(1024).max(65535).optional().describe("MASTER_PORT of the whole gang; default: 29500"),
});

const taskSummary = z.strictObject({
  group: z.string().max(LIMITS.groupNameLength),
  index: counter,
  attempt: counter.min(1),
  state: z.enum(TASK_STATES),
  hasStarted: z.boolean(),
  reason: reasonCode.optional(),
  exitCode: z.int32().optional(),
});

/** Where a member's part stands. It has a message only if the member chose to send one. */
export const report = z.strictObject({
  job: jobId.describe("The part's id at the member"),
  revision: counter.describe("Of the offer"),
  attempt: counter,
  phase: z.enum(["waiting", "held", "started", "done", "over"]),
  cause: reasonCode.optional().describe("Why the attempt is over"),
  state: z.enum(JOB_STATES),
  isPaused: z.boolean().describe("Suspended by the member itself"),
  sharesLogs: z.boolean().optional(),
  reason: reasonCode.optional(),
  message: partyMessage.optional(),
  exitCode: z.int32().optional(),
  counts: z.partialRecord(z.enum(TASK_STATES), counter),
  tasks: z.array(taskSummary).max(MOST_REPORTED_TASKS),
});

export type Offer = z.output<typeof offer>;
export type Order = z.output<typeof order>;
export type Report = z.output<typeof report>;
export type TaskSummary = z.output<typeof taskSummary>;
