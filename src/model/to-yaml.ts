import { Document, visit } from "yaml";
import { hasHidden, revealed } from "./hidden-characters.ts";

/** Writes YAML that reads back as the same value, with nothing in it that cannot be seen. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && needsDoubleQuotes(scalar.value)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return revealed(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

/** Only there does an escape stand for its character. And a block of only blank lines would lose its spaces. */
function needsDoubleQuotes(text: string): boolean {
  return hasHidden(text) || text.trim() === "";
}
