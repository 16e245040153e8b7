import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";
import { filterEntries } from "./people.ts";

const LEVEL = "(\\$(named|user|namespace|parent)|[A-Za-z0-9][\\w-]*)";

const path = field.patterned(
  new RegExp(`^${LEVEL}(\\.${LEVEL})*$`),
  LIMITS.nameLength,
  "write a queue's name, of which a part may be $named, $user, $namespace or $parent",
);

const placementRule = z.strictObject({
  queue: path.describe("A queue's name, of which a part may be $named, $user, $namespace or $parent"),
  under: path.optional().describe("The queue above that one, in the same words"),
  create: z.boolean().optional().describe("Make the queue if it is missing"),
  createUnder: z.boolean().optional().describe("Also make the queue in under, if that is missing"),
  only: filterEntries.optional().describe("The rule is for these users and groups"),
  except: filterEntries.optional().describe("The rule is not for these users and groups"),
});

export type PlacementRule = z.output<typeof placementRule>;

export const placementRules = z.array(placementRule).min(1).max(LIMITS.placementRules);
