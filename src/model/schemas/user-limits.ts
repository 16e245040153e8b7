import { z } from "zod";
import { size } from "./fields.ts";

export const userLimitsConfig = z.strictObject({
  liveJobs: z.int().min(1).optional().describe("Jobs and swarms that have not ended; default: by the server's heap"),
  liveSize: size.optional().describe("The size of those together; default: a third of the server's heap"),
  storedSize: size.prefault("50Gi").describe("The size of all jobs on record, ended ones too"),
  streams: z.int().min(1).default(1_000).describe("Watches, logs, terminals, forwarded ports and transfers at once"),
});
export type UserLimitsConfig = z.output<typeof userLimitsConfig>;
