import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";

const expression = z
  .strictObject({
    key: field.qualifiedName,
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(field.text(256)).max(LIMITS.queueList).optional(),
  })
  .refine(({ operator, values }) => (operator.endsWith("In") ? values !== undefined : !values?.length), {
    path: ["values"],
    error: "goes with the operators In and NotIn, and with no other",
  });

/** Kubernetes' label selector. An empty one selects everything. */
export const labelSelector = z.strictObject({
  matchLabels: field.labels.optional(),
  matchExpressions: z.array(expression).max(LIMITS.labels).optional(),
});

export type LabelSelector = z.output<typeof labelSelector>;
