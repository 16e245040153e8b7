// Which of a queue's node groups a task may use.
import { PODS } from "../../model/quota-resources.ts";
import { labelOf, meets, type Rules, type Taint, type Toleration, tolerates } from "../../model/rules.ts";
import { resourceSetOf } from "../../model/schemas/node-group.ts";
import type { NodeGroup, Shape } from "../types.ts";

const setsOfList = new WeakMap<readonly NodeGroup[], NodeGroup[][]>();

/** Returns the lists of node groups that the task must have one of each. Every task is one of `pods`. */
export function alternativesFor({ resources }: Shape, groups: readonly NodeGroup[]): NodeGroup[][] {
  const sets =
    setsOfList.get(groups) ??
    [...new Set(groups.map(resourceSetOf))].map((set) => groups.filter((group) => resourceSetOf(group) === set));
  setsOfList.set(groups, sets);
  return sets.filter(([first]) => first?.resources?.some((each) => each === PODS || resources.has(each)) ?? true);
}

export function tolerationsOf({ tolerations = [] }: NodeGroup): Toleration[] {
  return tolerations.map(({ key, operator, value = "", effect }) => ({
    key,
    value: operator === "Exists" ? undefined : value,
    effect,
  }));
}

/** Says why a task may use no node of the group, in words that follow the group's name. */
export function whyNotIn(group: NodeGroup, { rules = {} }: Shape): string | undefined {
  const taint = group.taints?.find((each) => bars(each, rules) && bars(each, { tolerations: tolerationsOf(group) }));
  if (taint) return `has the taint ${taint.key}${taint.value ? `=${taint.value}` : ""}`;
  const { nodeSelector = {} } = rules;
  const clash = group.labels.find(
    (requirement) =>
      Object.hasOwn(nodeSelector, requirement.key) && !meets(requirement, labelOf(nodeSelector, requirement.key)),
  );
  return clash && `lacks the label ${clash.key}=${nodeSelector[clash.key]}`;
}

function bars(taint: Taint, rules: Rules): boolean {
  return taint.effect !== "PreferNoSchedule" && !tolerates(rules.tolerations, taint);
}
