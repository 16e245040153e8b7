import type { z } from "zod";
import { formatPath, type Issue, MusterError, type Path } from "../errors.ts";
import { list, quote, suggest } from "../wording.ts";

const MOST_ISSUES = 20;
const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

/** Checks a value against a schema. Each fault is named in plain words, with its path. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { error: phrase });
  if (result.success) return result.data;
  // A misspelt field is the cause of the missing one, so it comes first.
  const faults = result.error.issues.toSorted(
    (a, b) => Number(b.code === "unrecognized_keys") - Number(a.code === "unrecognized_keys"),
  );
  const issues = faults
    .slice(0, MOST_ISSUES)
    .flatMap((fault) => flatten(fault, []))
    .slice(0, MOST_ISSUES);
  throw new MusterError("Invalid", issues.map(({ message }) => message).join("\n"), issues);
}

/** Messages name the type of a wrong value and never the value, which may be a secret in `env`. */
function phrase(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return issue.keys.map((key, at) => (at < MOST_ISSUES ? suggest(key, known) : "")).join("\n");
    }
    case "invalid_type":
      return mismatch([issue.expected], issue.input);
    case "invalid_union":
      return mismatch(
        issue.errors.flat().flatMap((branch) => (branch.code === "invalid_type" ? [branch.expected] : [])),
        issue.input,
      );
    case "invalid_value": {
      const choices = issue.values.map(String);
      if (typeof issue.input !== "string") return `must be ${list(choices, "or")}`;
      return `unknown value ${quote(issue.input)}${suggest(issue.input, choices)}`;
    }
    case "too_small":
      return issue.origin === "array" || issue.origin === "string"
        ? "must not be empty"
        : `must be at least ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "array") return `may have at most ${issue.maximum} entries`;
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters long" : ""}`;
    default:
      return undefined;
  }
}

function mismatch(expected: readonly string[], input: unknown): string {
  if (input === undefined) return "is required";
  const wanted = list([...new Set(expected.map((type) => TYPE_NAMES[type] ?? type))], "or");
  if (input === null) return `is empty; expected ${wanted}`;
  return `must be ${wanted}, not ${TYPE_NAMES[Array.isArray(input) ? "array" : typeof input]}`;
}

function flatten(issue: z.core.$ZodIssue, prefix: Path): Issue[] {
  const path = [...prefix, ...(issue.path as Path)];
  const where = formatPath(path);
  if (issue.code === "unrecognized_keys") {
    const hints = issue.message.split("\n");
    return issue.keys.slice(0, MOST_ISSUES).map((key, at) => ({
      path: [...path, key],
      message: `unknown field ${quote(key)}${where && ` in ${where}`}${hints[at]}`,
    }));
  }
  // Of a union's branches, the one that got past the type is the one that the writer meant.
  const inner =
    issue.code === "invalid_union"
      ? issue.errors.find((branch) => branch.some((fault) => fault.code !== "invalid_type" || fault.path.length > 0))
      : issue.code === "invalid_key"
        ? issue.issues
        : undefined;
  if (inner) return inner.flatMap((fault) => flatten(fault, path));
  return [{ path, message: `${where.slice(0, 200) || "the document"}: ${issue.message}` }];
}
