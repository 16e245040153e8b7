// What a job does when one of a group's tasks fails or is evicted, in place of what its kind of gang would do.
import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";

const MOST_POLICIES = 32;
export const HIGHEST_EXIT_CODE = 255;

const policy = z
  .strictObject({
    event: z.enum(["failed", "evicted"]).default("failed").describe("A task whose pod is deleted counts as evicted"),
    exitCodes: z.array(z.int().min(1).max(HIGHEST_EXIT_CODE)).min(1).max(HIGHEST_EXIT_CODE).optional(),
    action: z
      .enum(["restartTask", "restartGang", "failJob", "continue"])
      .describe("continue: the task stays as it ended, and the others go on"),
    retries: z.int().min(0).max(LIMITS.retries).optional().describe("Of restartTask; default: the job's"),
    timeout: field.positiveDuration
      .optional()
      .describe("The evicted task runs again alone, and the action is taken only if it has not started by then"),
  })
  .refine(({ event, exitCodes }) => event === "failed" || !exitCodes, {
    path: ["exitCodes"],
    error: 'is for the event "failed"',
  })
  .refine(({ action, retries }) => action === "restartTask" || retries === undefined, {
    path: ["retries"],
    error: 'is for the action "restartTask"',
  })
  .refine(({ event, action, timeout }) => !timeout || (event === "evicted" && /^(restartGang|failJob)$/.test(action)), {
    path: ["timeout"],
    error: 'is for the event "evicted", with "restartGang" or "failJob"',
  });

export const policies = z.array(policy).max(MOST_POLICIES);

export type Policy = z.output<typeof policy>;
export type WrittenPolicy = z.input<typeof policy>;
