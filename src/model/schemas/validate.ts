import type { z } from "zod";
import { errorOfAll, formatPath, type Issue, type Path } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { list, quote, suggest } from "../wording.ts";
import { withoutEmptyFields } from "./empty-fields.ts";
import { counterpartOf } from "./kubernetes-names.ts";

const REQUIRED = "is required";
const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

/** Text that would have had the type, but for its quotation marks. */
const QUOTED: Readonly<Record<string, RegExp>> = { number: /^-?\d+(\.\d+)?$/, boolean: /^(true|false)$/ };

/** Checks a value against a schema. Each fault is named in plain words, with its path. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { error: phrase });
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 2 * LIMITS.faults).flatMap((fault) => flatten(fault, []));
  // A misspelt field is the cause of the missing one, which is no fault of its own.
  const meant = new Set(faults.flatMap(({ meant }) => meant ?? []));
  const issues = faults.filter(({ path, message }) => !(message.endsWith(REQUIRED) && meant.has(formatPath(path))));
  throw errorOfAll(
    "Invalid",
    inWrittenOrder(issues, value).map(({ path, message }) => ({ path, message })),
  );
}

/** Validates what a person has typed, in which an optional field may be there and empty. */
export function validateTyped<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  // Most values have no empty field, and are spared the search for one.
  const result = schema.safeParse(value);
  return result.success ? result.data : validate(schema, withoutEmptyFields(schema, value));
}

/** A mapping keeps its keys in the order of their lines. A field that is missing counts as at the start of its parent. */
function inWrittenOrder(issues: readonly Issue[], root: unknown): Issue[] {
  const positions = new Map<unknown, Map<string, number>>();
  const placeOf = ({ path }: Issue): number[] => {
    let value = root;
    return path.map((step) => {
      const parent = Object(value);
      value = parent[step];
      if (typeof step === "number") return step;
      if (!positions.has(parent)) positions.set(parent, new Map(Object.keys(parent).map((key, at) => [key, at])));
      return positions.get(parent)?.get(step) ?? -1;
    });
  };
  const compare = (a: number[], b: number[]): number =>
    a.map((position, at) => position - (b[at] ?? position)).find((gap) => gap !== 0) ?? a.length - b.length;
  return issues
    .map((issue) => ({ issue, place: placeOf(issue) }))
    .sort((a, b) => compare(a.place, b.place))
    .map(({ issue }) => issue);
}

/** Messages name the type of a wrong value and never the value, which may be a secret in `env`. */
function phrase(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return issue.keys
        .slice(0, LIMITS.faults)
        .map((key) => counterpartOf(key, known) ?? suggest(key, known))
        .join("\n");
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
      if (issue.input === undefined) return `${REQUIRED}; expected ${list(choices, "or")}`;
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
  if (input === undefined) return REQUIRED;
  const wanted = list([...new Set(expected.map((type) => TYPE_NAMES[type] ?? type))], "or");
  if (input === null) return `is empty; expected ${wanted}`;
  // Text in a query that is no number has been turned into NaN.
  if (Number.isNaN(input)) return `must be ${wanted}`;
  const isQuoted = typeof input === "string" && expected.some((type) => QUOTED[type]?.test(input));
  const given = TYPE_NAMES[Array.isArray(input) ? "array" : typeof input];
  return `must be ${wanted}, not ${given}${isQuoted ? "; write it without quotes" : ""}`;
}

function flatten(issue: z.core.$ZodIssue, prefix: Path): (Issue & { meant?: string })[] {
  const path = [...prefix, ...(issue.path as Path)];
  const where = formatPath(path);
  if (issue.code === "unrecognized_keys") {
    const hints = issue.message.split("\n");
    return issue.keys.slice(0, LIMITS.faults).map((key, at) => ({
      path: [...path, key],
      message: `unknown field ${quote(key)}${where && ` in ${where}`}${hints[at]}`,
      meant: formatPath([...path, /"(\w+)"\??$/.exec(hints[at] ?? "")?.[1] ?? ""]),
    }));
  }
  // Of a union's branches, the one that got past the type is the one that the writer meant.
  const inner =
    issue.code === "invalid_union"
      ? issue.errors.find((branch) => branch.some((fault) => fault.code !== "invalid_type" || fault.path.length > 0))
      : issue.code === "invalid_key"
        ? issue.issues
        : undefined;
  if (inner) return inner.slice(0, LIMITS.faults).flatMap((fault) => flatten(fault, path));
  return [{ path, message: `${where.slice(0, 200) || "the document"}: ${issue.message}` }];
}
