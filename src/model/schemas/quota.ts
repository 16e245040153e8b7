import { z } from "zod";
import { isGpu } from "../gpus.ts";
import { LIMITS } from "../limits.ts";
import { type Resources, toAmounts } from "../resources.ts";
import type { Checker } from "./cross-check.ts";
import * as field from "./fields.ts";

/** The amounts that a queue has as a whole, and can also have in each of its node groups. */
export const quotaFields = {
  min: field.resources.optional().describe("Guaranteed. Lent out while idle, and taken back on demand"),
  max: field.resources.optional(),
  keep: field.resources.optional().describe("The part of min that is never lent out"),
};

export const resourceNames = z
  .array(
    field.qualifiedName
      .refine((name) => name === "gpu" || !isGpu(name), 'write "gpu", which stands for every model')
      .transform(field.ownResourceName)
      .pipe(z.string()),
  )
  .max(LIMITS.resources);

export function checkQuota(
  quota: Partial<Record<keyof typeof quotaFields, Resources>>,
  { refuse, isSound }: Checker,
): void {
  if (!isSound("min")) return;
  const min = toAmounts(quota.min);
  for (const [resource, most] of isSound("max") ? toAmounts(quota.max) : []) {
    if ((min.get(resource) ?? 0n) > most) refuse(["min", resource], `is more than max (${quota.max?.[resource]})`);
  }
  for (const [resource, kept] of isSound("keep") ? toAmounts(quota.keep) : []) {
    if (kept > (min.get(resource) ?? 0n))
      refuse(["keep", resource], `is more than min (${quota.min?.[resource] ?? 0})`);
  }
}
