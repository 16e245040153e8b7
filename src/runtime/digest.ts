import { createHash } from "node:crypto";

/** The same for values that differ only in the order of their keys. */
export function digestOf(value: unknown): string {
  const sorted = (_key: string, part: unknown): unknown =>
    part?.constructor === Object ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("base64url").slice(0, 22);
}
