import type { Requirement } from "./rules.ts";
import type { LabelSelector } from "./schemas/label-selector.ts";

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): Requirement[] {
  const exact = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In" as const, values: [value] }));
  return [...exact, ...matchExpressions];
}

/** Writes a selector as `kubectl --selector` takes it. An empty one gives no text. */
export function showSelector(selector?: LabelSelector): string {
  return requirementsOf(selector).map(showRequirement).join();
}

function showRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join()})`;
}
