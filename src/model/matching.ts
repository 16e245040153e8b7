// Selectors on labels, and tolerations of taints. The meanings are those of Kubernetes.

export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  readonly values?: readonly string[];
}

/** A node must meet every requirement of a term. */
export interface NodeTerm {
  readonly labels: readonly Requirement[];
  /** These requirements look at the node's name, whatever their key. */
  readonly name?: readonly Requirement[];
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

/** A field that a toleration lacks matches any value. With an operator, the taint's value is compared as a number. */
export type Toleration = Partial<Taint> & { readonly operator?: "Gt" | "Lt" };

export function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function meetsAll(requirements: readonly Requirement[], labels: Labels): boolean {
  for (const requirement of requirements) if (!meets(requirement, labelOf(labels, requirement.key))) return false;
  return true;
}

export function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
    case "Lt": {
      const [actual, bound] = [toInteger(value), toInteger(values[0])];
      if (actual === undefined || bound === undefined) return false;
      return operator === "Gt" ? actual > bound : actual < bound;
    }
  }
}

export function matchesTerm(
  { labels, name }: NodeTerm,
  node: { readonly name: string; readonly labels?: Labels },
): boolean {
  return meetsAll(labels, node.labels ?? {}) && (name?.every((each) => meets(each, node.name)) ?? true);
}

export function tolerates(tolerations: readonly Toleration[] | undefined, taint: Taint): boolean {
  const covers = ({ key, value, effect, operator }: Toleration): boolean =>
    (key === undefined || key === taint.key) &&
    (effect === undefined || effect === taint.effect) &&
    (operator ? compares(operator, taint.value, value) : value === undefined || value === (taint.value ?? ""));
  return tolerations?.some(covers) ?? false;
}

/** Unlike a selector, a toleration takes no number that has a plus sign or a leading zero. */
function compares(operator: "Gt" | "Lt", value = "", bound = ""): boolean {
  const arePlain = [value, bound].every((text) => /^(0|-?[1-9]\d*)$/.test(text));
  return arePlain && meets({ key: "", operator, values: [bound] }, value);
}

function toInteger(text = ""): bigint | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const integer = BigInt(text);
  return BigInt.asIntN(64, integer) === integer ? integer : undefined;
}
