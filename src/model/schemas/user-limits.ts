import { z } from "zod";

export const userLimitsConfig = z.strictObject({
  streams: z.int().min(1).default(1_000).describe("Watches, logs, terminals, forwarded ports and transfers at once"),
});
export type UserLimitsConfig = z.output<typeof userLimitsConfig>;
