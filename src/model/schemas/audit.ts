import { z } from "zod";
import * as field from "./fields.ts";
import { pageQuery, queryText } from "./page-query.ts";

const outcome = z.enum(["done", "refused"]);

/** One request that changed something, or that its caller was not allowed to make. */
export const auditEntry = z.object({
  id: z.int(),
  at: field.timestamp,
  user: z.string().optional().describe("Absent if the caller could not prove who it is"),
  token: z.string().optional().describe("The id of the caller's token; absent for the home's own"),
  address: z.string().optional(),
  action: z.string().describe("The route's operationId, or configure for the configuration file"),
  outcome,
  objects: z.array(z.string()).describe("What it changed, as KIND/NAME; for a job or a token, KIND/ID"),
  detail: z.string().optional(),
});
export type AuditEntry = z.output<typeof auditEntry>;

const word = field.patterned(/^[!-~]+$/, 512, "use no spaces or special characters").optional();

export const auditQuery = pageQuery.omit({ count: true }).extend({
  user: word,
  action: word,
  outcome: outcome.optional(),
  object: field
    .patterned(/^[A-Za-z]+\/[!-~]+$/, 512, "write KIND/NAME, such as queue/research, or job/ID")
    .optional()
    .describe("KIND/NAME, or KIND/ID"),
  since: queryText().optional().describe("A time, or a duration back from now"),
});
export type AuditQuery = z.output<typeof auditQuery>;
