import { z } from "zod";
import { LIMITS } from "../limits.ts";

/** The query parameters that every list takes. */
export const pageQuery = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(LIMITS.pageSize).default(500),
  cursor: z.string().optional().describe("`next` of the page before"),
});
