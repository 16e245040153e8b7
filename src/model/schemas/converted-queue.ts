import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";

/** Names another scheduler's object, or a part of one, such as "ClusterQueue team" or "LocalQueue ml/main". */
const title = field.text(400);
const titles = z.array(title).max(LIMITS.queueList);

/** Other schedulers' objects refer to each other. This lets the server tell when one comes without those that it needs. */
export const convertedQueue = z.strictObject({
  from: title.describe("The object that the queue stands for"),
  with: titles.optional().describe("The other objects that it has taken something from"),
  without: titles.optional().describe("The objects that might have changed it, and that were not given"),
  under: title.optional().describe("The ancestor that was not given, for which the first level of its name stands"),
  isWeightOnly: z
    .boolean()
    .optional()
    .describe("The object gives only its weight, so a queue that exists keeps the rest"),
  isSum: z.boolean().optional().describe("Its quota is the sum of those of its children that were given"),
});

export type ConvertedQueue = z.output<typeof convertedQueue>;
