import { z } from "zod";
import { LIMITS } from "../limits.ts";

const kind = z.enum(["Token", "Link", "Grant", "Swarm", "Job"]);

/** Something from a backup that gives no access, or starts no work, until an admin confirms it. */
export const unconfirmed = z.object({
  kind,
  name: z.string().describe("For a token or a job, its id"),
  detail: z.string(),
});
export type Unconfirmed = z.output<typeof unconfirmed>;

export const confirmation = z
  .strictObject({
    kind,
    names: z
      .array(z.string().max(LIMITS.nameLength))
      .min(1)
      .max(LIMITS.itemsPerCall)
      .optional()
      .describe("Default: all of that kind"),
    completed: z
      .boolean()
      .optional()
      .describe("Of jobs: they succeeded after the backup, so record that and do not run them"),
  })
  .refine(({ kind, completed }) => kind === "Job" || !completed, { path: ["completed"], error: "is only for jobs" });
export type Confirmation = z.output<typeof confirmation>;
