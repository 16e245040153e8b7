import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { NODE_LEVEL, tierIn } from "../topology.ts";
import { quote } from "../wording.ts";
import * as field from "./fields.ts";

const MOST_LEVELS = 16;

const key = field.qualifiedName.describe(
  "A level of the cluster's topology, such as rack or node, or any label of nodes",
);

export const levels = z
  .array(
    z.strictObject({
      name: field.name,
      label: field.qualifiedName.describe("The label of nodes that names its domains"),
    }),
  )
  .max(MOST_LEVELS)
  .superRefine((all, context) => {
    const refuse = (path: (string | number)[], message: string): void =>
      context.addIssue({ code: "custom", path, message });
    all.forEach(({ name, label }, at) => {
      const earlier = all.slice(0, at);
      if (name === NODE_LEVEL) refuse([at, "name"], `every cluster has the level ${quote(name)}, so leave it out`);
      else if (tierIn(name) !== undefined)
        refuse([at, "name"], "names like tier-1 count levels from the narrowest; choose another");
      else if (earlier.some((each) => each.name === name))
        refuse([at, "name"], `there are two levels called ${quote(name)}`);
      if (earlier.some((each) => each.label === label))
        refuse([at, "label"], `two levels have the label ${quote(label)}`);
    });
  });

export const jobTopology = z.strictObject({ key, required: z.boolean().default(false) });

export const groupTopology = z
  .strictObject({
    name: field.name.optional().describe("Groups that give one name share their domain; default: the group's own"),
    key: key.optional(),
    required: z.boolean().optional().describe("Default: false"),
    subGroups: z
      .strictObject({ size: z.int().min(1).max(LIMITS.gangTasks), key, required: z.boolean().default(true) })
      .optional()
      .describe("Each run of this many tasks, by index, stays in one domain of its key"),
  })
  .refine(({ key, required, subGroups }) => key !== undefined || (subGroups !== undefined && required === undefined), {
    error: 'needs a "key", or only "subGroups"',
  });
