import { z } from "zod";
import { NODE_STATES } from "../lifecycles/node.ts";
import * as field from "./fields.ts";
import { nodeTrouble } from "./quarantine.ts";

export const node = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Node"),
  metadata: z.object({ name: z.string(), cluster: z.string(), labels: field.strings }),
  status: z.object({
    state: z.enum(NODE_STATES),
    message: z.string().optional(),
    trouble: nodeTrouble.optional().describe("Why it is thought bad. It is Quarantined, or Suspected if too many are"),
    capacity: field.strings,
    used: field.strings,
    gpus: z.array(z.object({ id: z.string(), model: z.string().optional(), used: z.number() })),
  }),
});

export type Node = z.output<typeof node>;

export const nodeCounts = z.partialRecord(z.enum(NODE_STATES), z.int());
export type NodeCounts = z.output<typeof nodeCounts>;

/** What the caller can do to a node just now. An action that would change nothing is left out. */
export const allowedOnNode = z.object({ actions: z.array(z.enum(["drain", "restore"])) });
export type AllowedOnNode = z.output<typeof allowedOnNode>;
