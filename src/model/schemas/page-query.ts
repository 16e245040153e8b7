import { z } from "zod";
import { LIMITS } from "../limits.ts";

/** Text in a query. PostgreSQL cannot compare any that has a NUL. */
export function queryText(maxLength: number = LIMITS.queryLength): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .regex(/^[^\0]*$/, "cannot hold a NUL character");
}

/** The query parameters that every list takes. */
export const pageQuery = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(LIMITS.pageSize).default(500),
  cursor: queryText().optional().describe("`next` of the page before"),
  count: z.stringbool().optional().describe("Also gives the page's position in the list"),
});

export const position = z.object({
  offset: z.int().describe("How many items come before the page"),
  total: z.int(),
  hasMore: z.boolean().optional().describe("The count stopped at total, and the list is longer"),
  previous: z.string().optional().describe("The cursor of the page before. The first page has none"),
});
export type Position = z.output<typeof position>;
