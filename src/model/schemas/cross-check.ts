import { z } from "zod";
import type { Path } from "../errors.ts";
import { nearest } from "../wording.ts";

export interface Checker {
  refuse(path: Path, message: string): void;
  /** Whether that part has its schema's type and passed its rules. Nothing else about the value may be relied on. */
  isSound(...path: Path): boolean;
  /** Whether an unknown field of the mapping at `path` is likely a typo for one of these. */
  hasSlipFor(path: Path, fields: readonly string[]): boolean;
}

/** Rules that relate several parts of a mapping or list. They run even if other parts have faults, so that one answer has all. */
export function crossCheck<Value>(rules: (value: Value, checker: Checker) => void): z.core.$ZodCheck<Value> {
  const run = (value: Value, context: z.RefinementCtx): void => {
    const [faulty, aboveFaulty, unknown] = [new Set<string>(), new Set<string>(), new Map<string, string[]>()];
    for (const issue of context.issues) {
      const path = (issue.path ?? []) as Path;
      if (issue.code === "unrecognized_keys") unknown.set(keyOf(path), issue.keys);
      else for (const key of keysAlong(path)) aboveFaulty.add(key);
      if (issue.code === "invalid_type" || issue.code === "invalid_union") faulty.add(keyOf(path));
    }
    if (faulty.size > 0 && faulty.has(keyOf([]))) return;
    rules(value, {
      refuse: (path, message) => context.addIssue({ code: "custom", path: [...path], message }),
      isSound: (...path) =>
        aboveFaulty.size === 0 || !(aboveFaulty.has(keyOf(path)) || keysAlong(path).some((key) => faulty.has(key))),
      hasSlipFor: (path, fields) => unknown.get(keyOf(path))?.some((key) => nearest(key, fields)) ?? false,
    });
  };
  return z.superRefine(run, { when: () => true });
}

/** Returns a checker for the part at `prefix`. */
export function checkerAt({ refuse, isSound, hasSlipFor }: Checker, ...prefix: Path): Checker {
  return {
    refuse: (path, message) => refuse([...prefix, ...path], message),
    isSound: (...path) => isSound(...prefix, ...path),
    hasSlipFor: (path, fields) => hasSlipFor([...prefix, ...path], fields),
  };
}

/** The elements of a list of mappings, with their positions, less those that are not mappings at all. */
export function mappingsIn<Element>(list: readonly Element[] | undefined): [Element, number][] {
  const all = Array.isArray(list) ? list.map((each: Element, at): [Element, number] => [each, at]) : [];
  return all.filter(([each]) => Object(each) === each && !Array.isArray(each));
}

function keyOf(path: Path): string {
  return JSON.stringify(path);
}

function keysAlong(path: Path): string[] {
  return [keyOf([]), ...path.map((_, at) => keyOf(path.slice(0, at + 1)))];
}
