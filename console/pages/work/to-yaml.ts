import { stringify } from "yaml";

/** Characters that cannot be seen, or that reorder their neighbours, are written as escapes. */
export function toYaml(value: unknown): string {
  const text = stringify(value, { compat: "yaml-1.1", lineWidth: 0 });
  return text.replace(/[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}
