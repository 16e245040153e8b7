import { z } from "zod";
import { isGpu } from "../gpus.ts";
import { LIMITS } from "../limits.ts";
import { type Checker, crossCheck } from "./cross-check.ts";
import * as field from "./fields.ts";
import { labelSelector } from "./label-selector.ts";
import { checkQuota, quotaFields, resourceNames } from "./quota.ts";

const effect = z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]);

const taint = z.strictObject({ key: field.qualifiedName, value: field.text(63).optional(), effect });

const toleration = z.strictObject({
  key: field.qualifiedName.optional(),
  operator: z.enum(["Equal", "Exists"]).optional(),
  value: field.text(63).optional(),
  effect: effect.optional(),
  tolerationSeconds: z.int().optional(),
});

const groupFields = z.strictObject({
  name: field.objectName,
  nodes: labelSelector.optional().describe("Selects its nodes; default: all"),
  resources: resourceNames.min(1).optional().describe("It is for the tasks that request one of these; default: all"),
  taints: z.array(taint).max(LIMITS.labels).optional().describe("A task must tolerate these to use it"),
  tolerations: z.array(toleration).max(LIMITS.labels).optional().describe("Its tasks tolerate these too"),
  ...quotaFields,
});

export type NodeGroupSpec = z.output<typeof groupFields>;
export type PodToleration = z.output<typeof toleration>;

function checkGroup(group: NodeGroupSpec, checker: Checker): void {
  checkQuota(group, checker);
  if (!checker.isSound()) return;
  for (const key of ["min", "max", "keep"] as const) {
    for (const resource of Object.keys(group[key] ?? {})) {
      if (resource !== "gpu" && isGpu(resource)) checker.refuse([key, resource], 'write "gpu", and select its nodes');
      else if (group.resources?.includes(resource) === false)
        checker.refuse([key, resource], "is not in its resources");
    }
  }
  for (const [at, { key, operator, value }] of group.tolerations?.entries() ?? []) {
    if (operator === "Exists" ? value : key === undefined) {
      checker.refuse(["tolerations", at], "needs a key, or else the operator Exists and no value");
    }
  }
}

/** A task gets one node group for each resource, so two groups are alternatives or have nothing to do with each other. */
function checkGroups(groups: NodeGroupSpec[], context: z.RefinementCtx): void {
  for (const [at, { name, resources }] of groups.entries()) {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [at, key], message });
    const before = groups.slice(0, at);
    if (before.some((other) => other.name === name)) refuse("name", "is given twice");
    const rival = before.find(
      (other) =>
        resourceSetOf(other) !== resourceSetOf({ resources }) &&
        (!resources || !other.resources || other.resources.some((each) => resources.includes(each))),
    );
    if (rival) refuse("resources", `must be the same as those of ${rival.name}, or have none of them`);
  }
}

/** Node groups for which this is equal are alternatives. */
export function resourceSetOf({ resources = [] }: { readonly resources?: readonly string[] }): string {
  return [...new Set(resources)].sort().join();
}

export const nodeGroups = z
  .array(groupFields.check(crossCheck(checkGroup)))
  .max(LIMITS.nodeGroups, { abort: true })
  .superRefine(checkGroups, { when: ({ issues }) => issues.length === 0 });
