import { MusterError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { quote } from "./wording.ts";

/** One term of a label selector. With no value, it asks only whether the label is there. */
export interface LabelTerm {
  readonly key: string;
  readonly value?: string;
  readonly negated: boolean;
}

/** Reads `key=value`, `key!=value`, `key` and `!key`, joined by commas. */
export function parseSelector(text = ""): LabelTerm[] {
  if (text.trim() === "") return [];
  const terms = text.split(",");
  if (terms.length > LIMITS.selectorTerms) {
    throw new MusterError("Invalid", `a label filter may have at most ${LIMITS.selectorTerms} terms`);
  }
  return terms.map((term) => {
    const [, not, key, operator, value] = /^(!?)([\w./-]+)(?:\s*(!=|==?)\s*(.*))?$/.exec(term.trim()) ?? [];
    if (key !== undefined && !(not && operator)) return { key, value, negated: not === "!" || operator === "!=" };
    throw new MusterError("Invalid", `${quote(term)} is not a label filter; write key=value, key!=value, key or !key`);
  });
}

export function selects(terms: readonly LabelTerm[], labels: Readonly<Record<string, string>> = {}): boolean {
  return terms.every(
    ({ key, value, negated }) => negated !== (Object.hasOwn(labels, key) && (value ?? labels[key]) === labels[key]),
  );
}
