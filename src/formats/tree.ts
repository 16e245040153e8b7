// Reads and changes values that nothing has checked, such as the objects of other systems.
import type { Path } from "../model/errors.ts";

export type Mapping = Record<string, unknown>;

/** In a pattern, this step stands for every element of a list or field of a mapping. */
export const EACH = "*";

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Null reads as absent, as it does in Kubernetes. */
export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Mapping)[step];
  }
  return value ?? undefined;
}

/** Returns the text at a path, unless it is empty. */
export function textAt(root: unknown, path: Path): string | undefined {
  const value = valueAt(root, path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function numberAt(root: unknown, path: Path): number | undefined {
  const value = valueAt(root, path);
  return typeof value === "number" ? value : undefined;
}

export function listAt(root: unknown, path: Path): unknown[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

export function mappingAt(root: unknown, path: Path): Mapping {
  const value = valueAt(root, path);
  return isMapping(value) ? value : {};
}

/** The paths that fit a pattern and lead to something. */
export function pathsOf(root: unknown, pattern: Path): Path[] {
  let paths: Path[] = [[]];
  for (const step of pattern) {
    paths = paths.flatMap((path) => {
      const value = valueAt(root, path);
      const steps =
        step !== EACH ? [step] : Array.isArray(value) ? [...value.keys()] : Object.keys(mappingAt(value, []));
      return steps.filter((each) => valueAt(value, [each]) !== undefined).map((each) => [...path, each]);
    });
  }
  return paths;
}

/** A copy with one part replaced, or removed if `value` is undefined. What is not on the path is shared. */
export function withValue<Root>(root: Root, [step, ...rest]: Path, value: unknown): Root {
  if (step === undefined) return value as Root;
  const old = valueAt(root, [step]);
  if (value === undefined && old === undefined && rest.length > 0) return root;
  const changed = withValue(old, rest, value);
  if (Array.isArray(root) && typeof step === "number") return root.with(step, changed) as Root;
  const copy: Mapping = { ...mappingAt(root, []), [step]: changed };
  if (changed === undefined) delete copy[step];
  return copy as Root;
}
