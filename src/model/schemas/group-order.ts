// The order in which the groups of a gang start.
import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { quote, suggest } from "../wording.ts";
import type { Checker } from "./cross-check.ts";

export const dependsOn = z.strictObject({
  groups: z.array(z.string().max(LIMITS.groupNameLength)).min(1).max(LIMITS.groups),
  condition: z.enum(["all", "any"]).default("all").describe("Whether all of those groups must be ready, or one"),
});

interface OrderedGroup {
  readonly name: string;
  readonly dependsOn?: z.output<typeof dependsOn>;
}

/** Refuses unknown names and cycles. The groups' names must be sound. */
export function checkOrder(groups: readonly [OrderedGroup, number][], { refuse, isSound }: Checker): void {
  const awaited = new Map(
    groups.map(([{ name, dependsOn }, at]) => [name, (isSound("groups", at, "dependsOn") && dependsOn?.groups) || []]),
  );
  for (const [{ name }, at] of groups) {
    const path = ["groups", at, "dependsOn"];
    const reached = new Set(awaited.get(name));
    const unknown = [...reached].find((each) => !awaited.has(each));
    if (unknown !== undefined) refuse(path, `there is no group ${quote(unknown)}${suggest(unknown, awaited.keys())}`);
    for (const each of reached) for (const next of awaited.get(each) ?? []) reached.add(next);
    if (reached.has(name)) refuse(path, `makes a cycle, in which ${name} would wait for itself`);
  }
}
