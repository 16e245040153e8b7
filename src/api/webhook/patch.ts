import { isMapping } from "../../formats/tree.ts";

export type PatchOperation = { op: "add" | "replace"; path: string; value: unknown } | { op: "remove"; path: string };

/** Returns the JSON Patch from one value to another. It touches only what differs, and lists must keep their length. */
export function patchBetween(before: unknown, after: unknown, path = ""): PatchOperation[] {
  if (before === after) return [];
  if (after === undefined) return [{ op: "remove", path }];
  if (before === undefined) return [{ op: "add", path, value: after }];
  const areAlike = (isMapping(before) && isMapping(after)) || (Array.isArray(before) && Array.isArray(after));
  if (!areAlike) return [{ op: "replace", path, value: after }];
  const [old, changed] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...changed.keys()])].flatMap((key) =>
    patchBetween(old.get(key), changed.get(key), `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`),
  );
}
