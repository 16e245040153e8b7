import type { KubeToleration, LabelSelector, NodeSelectorTerm } from "../../../kube/index.ts";
import type { NodeTerm, Requirement, Toleration } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";

const OPERATORS = new Set(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);

export function toRequirements({ matchLabels, matchExpressions }: LabelSelector): Requirement[] {
  return [
    ...Object.entries(matchLabels ?? {}).map(([key, value]) => checked({ key, operator: "In", values: [value] })),
    ...(matchExpressions ?? []).map(checked),
  ];
}

/** A term that requires nothing matches no node, so it is left out. */
export function toNodeTerms(terms: readonly NodeSelectorTerm[]): NodeTerm[] {
  return terms.flatMap(({ matchExpressions, matchFields }) => {
    const labels = (matchExpressions ?? []).map(checked);
    const name = (matchFields ?? []).map(checked);
    const other = name.find(({ key }) => key !== "metadata.name");
    if (other) throw new Error(`nodes cannot be selected by the field ${quote(other.key)}`);
    if (name.length > 0) return { labels, name };
    return labels.length > 0 ? { labels } : [];
  });
}

export function toToleration({ key, operator, value, effect }: KubeToleration): Toleration {
  if (operator && !["Equal", "Exists", "Gt", "Lt"].includes(operator)) {
    throw new Error(`a toleration has the unknown operator ${quote(String(operator))}`);
  }
  const toleration = {
    key: key || undefined,
    value: operator === "Exists" ? undefined : text("a toleration's value", value ?? ""),
    effect: effect || undefined,
  };
  return operator === "Gt" || operator === "Lt" ? { ...toleration, operator } : toleration;
}

export function text(what: string, value: unknown): string {
  if (typeof value !== "string") throw new Error(`${what} is not a string`);
  return value;
}

export function integer(what: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isInteger(value)) throw new Error(`${what} is not a whole number`);
  return value;
}

/** A draft has not been through the API server's checks, and the scheduler trusts what it is given. */
function checked({ key, operator, values }: Requirement): Requirement {
  if (!OPERATORS.has(operator)) throw new Error(`a selector has the unknown operator ${quote(String(operator))}`);
  return {
    key: text("a selector's key", key),
    operator,
    values: (values ?? []).map((value) => text(`a selector's value for ${quote(key)}`, value)),
  };
}
