import { createHash } from "node:crypto";
import { atOnce, mapInSteps, type Steps } from "./steps.ts";

/** The same for values that differ only in the order of their keys. */
export function digestOf(value: unknown): string {
  return atOnce(digestOfTexts([JSON.stringify(value, (_key, part) => withSortedKeys(part))]));
}

/** The digest of the texts joined, with a step for each. */
export function* digestOfTexts(texts: Iterable<string>): Steps<string> {
  const hash = createHash("sha256");
  yield* mapInSteps(texts, (text) => hash.update(text));
  return hash.digest("base64url").slice(0, 22);
}

export function withSortedKeys(value: unknown): unknown {
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
