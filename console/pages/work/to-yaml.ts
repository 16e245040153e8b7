import { Document, visit } from "yaml";
import { hasHidden, revealed } from "../../../src/model/hidden-characters.ts";

/** Writes YAML that reads back as the same value, with nothing in it that cannot be seen. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Only in double quotes does an escape stand for its character.
      if (typeof scalar.value === "string" && hasHidden(scalar.value)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return revealed(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
