// The fields that make a job an array with a task for each set of parameters, or for each of some indexes.

import { z } from "zod";
import { messageOf, type Path } from "../errors.ts";
import { parseIndexes, sizeOf } from "../indexes.ts";
import { LIMITS } from "../limits.ts";
import { splitEntries, valuesOf } from "../sweep/matrix.ts";
import { faultOfNames } from "../sweep/names.ts";
import { filledLength } from "../sweep/placeholders.ts";
import { LINE, SWEEP_FIELDS } from "../sweep/sweep.ts";
import { plural, quote } from "../wording.ts";
import type { Checker } from "./cross-check.ts";
import * as field from "./fields.ts";

const value = field.text(LIMITS.parameterLength);
/** A table can have millions of these, and it is written by a program, so it is spared the conversion of numbers. */
const cell = z.string().regex(/^[^\0]*$/, "must not contain a NUL character");
const fileName = z.string().min(1).describe("A file, which only the command line can read");

function listOf<Entry extends z.ZodType>(entry: Entry): z.ZodArray<Entry> {
  return z.array(entry).min(1).max(LIMITS.arrayTasks);
}

/** Turns the error of a parser into a fault of the field. */
function readBy<Value>(parse: (value: Value) => unknown): (value: Value, context: z.RefinementCtx) => void {
  return (given, context) => {
    try {
      parse(given);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  };
}

const entries = z
  .union([z.array(value), field.argument])
  .transform((written, context) => {
    if (Array.isArray(written)) return written;
    const split = splitEntries(written);
    if (split.includes("")) context.addIssue({ code: "custom", message: "has an empty value; write A,B or 1..3" });
    return split;
  })
  .pipe(
    z
      .array(z.string())
      .min(1)
      .max(LIMITS.matrixEntries, `may list at most ${LIMITS.matrixEntries} values; put more in a file, one to a line`)
      .superRefine(readBy(valuesOf)),
  );

/** A job that the server shows has these in place of its lines or rows. */
const summary = z.strictObject({
  count: z.int().min(1).meta({ readOnly: true }),
  digest: z.string().max(64).meta({ readOnly: true }),
});

const table = summary.partial().extend({ columns: z.array(value).min(1), rows: listOf(z.array(cell)).optional() });

type Table = z.output<typeof table>;

function tableOf(given: string | Table | Record<string, string>[], context: z.RefinementCtx): string | Table {
  if (!Array.isArray(given)) return given;
  const columns = Object.keys(given[0] ?? {});
  const isLikeFirst = (row: object): boolean =>
    Object.keys(row).length === columns.length && columns.every((name) => Object.hasOwn(row, name));
  const odd = given.findIndex((row) => !isLikeFirst(row));
  if (odd >= 0) context.addIssue({ code: "custom", path: [odd], message: "must have the same names as the first row" });
  if (columns.length === 0) context.addIssue({ code: "custom", path: [0], message: "must not be empty" });
  return { columns, rows: odd < 0 ? given.map((row) => columns.map((name) => row[name] ?? "")) : [] };
}

export const sweepFields = {
  matrix: z
    .record(z.string(), entries)
    .refine((all) => Object.keys(all).length > 0, "must not be empty")
    .optional()
    .describe("For each parameter, its values or ranges such as 1..3. A task runs for each combination"),
  eachLine: z
    .union([fileName, listOf(value), summary])
    .optional()
    .describe("A task runs for each value, which is its parameter {line}"),
  eachRow: z
    .union([fileName, listOf(z.record(z.string(), value)), table])
    .transform(tableOf)
    .pipe(z.custom<string | Table>())
    .optional()
    .describe("A task runs for each row, with a parameter for each column"),
  indexes: field
    .text(LIMITS.argumentLength)
    .superRefine(readBy(parseIndexes))
    .optional()
    .describe("A task runs for each of these indexes, as in 1-8 or 2,5"),
};

/** The same fields as the server shows them. */
export const shownSweepFields = {
  eachLine: summary.optional(),
  eachRow: summary.extend({ columns: z.array(z.string()) }).optional(),
};

/** kubectl would turn `0.10` into 0.1 and `no` into false, so an object takes only values that are written as text. */
export const declaredSweepFields = {
  matrix: z.record(z.string(), z.array(z.string())).optional().describe(`${sweepFields.matrix.description}`),
  eachLine: z.array(z.string()).optional().describe(`${sweepFields.eachLine.description}`),
  eachRow: z.array(field.strings).optional().describe(`${sweepFields.eachRow.description}`),
};

export const ARRAY_FIELDS = [...SWEEP_FIELDS, "indexes"] as const;

type Fields = z.output<z.ZodObject<typeof sweepFields>>;

/** How many tasks the fields call for. It is undefined if there are none, or if a file has yet to be read. */
export function tasksCalledFor({ matrix, eachLine, eachRow, indexes }: Fields): number | undefined {
  if (indexes !== undefined) return sizeOf(parseIndexes(indexes));
  if (typeof eachLine === "string" || typeof eachRow === "string") return undefined;
  const counts = [
    Array.isArray(eachLine) ? eachLine.length : eachLine?.count,
    eachRow?.rows?.length ?? eachRow?.count,
    ...Object.values(matrix ?? {}).map((each) => valuesOf(each).count),
  ].filter((count) => count !== undefined);
  return counts.length > 0 ? counts.reduce((product, count) => product * count) : undefined;
}

interface SweptSpec extends Fields {
  readonly gang: string;
  readonly object?: unknown;
  readonly groups: readonly { readonly replicas: number; readonly party?: string }[];
}

/** `textsOf` gives all of the group's text in which `{NAME}` is replaced. */
export function checkSweep(spec: SweptSpec, textsOf: () => readonly string[], checker: Checker): void {
  const { refuse, isSound } = checker;
  const given = ARRAY_FIELDS.filter((key) => spec[key] !== undefined);
  const [first] = given;
  if (first === undefined) return;
  if (spec.object) return refuse([first], 'does not apply to an "object", which its own controller runs');
  if (isSound("gang") && spec.gang !== "none") refuse(["gang"], `must be none with "${first}", or be left out`);
  if (spec.indexes !== undefined && first !== "indexes") {
    return refuse(["indexes"], `cannot be given beside "${first}", which numbers its tasks from 0`);
  }
  if (!isSound("groups") || !given.every((key) => isSound(key))) return;
  const [group, second] = spec.groups;
  if (!group || second) return refuse([first], "is for a job of one group");
  if (group.party !== undefined) return refuse([first], 'is not for a job that names a "party"');
  const tasks = tasksCalledFor(spec);
  if (tasks !== undefined && tasks > LIMITS.arrayTasks) {
    const count = Number.isSafeInteger(tasks) ? `${tasks}` : "so many";
    return refuse([given.at(-1) ?? first], `${count} tasks are too many; an array has at most ${LIMITS.arrayTasks}`);
  }
  if (tasks !== undefined && group.replicas !== 1 && group.replicas !== tasks) {
    refuse(["groups", 0, "replicas"], `"${first}" gives the job ${plural(tasks, "task")}; leave replicas out`);
  }
  if (spec.indexes === undefined && checkNames(spec, checker) && checkRows(spec, checker)) {
    checkLengths(longestValues(spec), textsOf(), [first], checker);
  }
}

function checkNames({ matrix = {}, eachLine, eachRow }: Fields, { refuse }: Checker): boolean {
  const named: [string, Path][] = [
    ...(typeof eachRow === "object" ? eachRow.columns : []).map((name): [string, Path] => [name, ["eachRow"]]),
    ...(eachLine === undefined ? [] : [LINE]).map((name): [string, Path] => [name, ["eachLine"]]),
    ...Object.keys(matrix).map((name): [string, Path] => [name, ["matrix", name]]),
  ];
  const fault = faultOfNames(named.map(([name]) => name));
  if (fault) refuse(named[fault.at]?.[1] ?? [], fault.message);
  return !fault;
}

function checkRows({ eachRow }: Fields, { refuse }: Checker): boolean {
  if (typeof eachRow !== "object") return true;
  const { columns, rows, count } = eachRow;
  if (!rows && count === undefined) refuse(["eachRow", "rows"], "is required");
  const odd = rows?.findIndex(({ length }) => length !== columns.length) ?? -1;
  if (odd >= 0) refuse(["eachRow", "rows", odd], `must have ${plural(columns.length, "value")}, one for each column`);
  return odd < 0;
}

function longestValues({ matrix = {}, eachLine, eachRow }: Fields): Map<string, number> {
  const longest = new Map(Object.entries(matrix).map(([name, each]) => [name, valuesOf(each).longest]));
  const most = <Item>(items: readonly Item[], text: (item: Item) => string | undefined): number =>
    items.reduce((length, item) => Math.max(length, text(item)?.length ?? 0), 0);
  if (Array.isArray(eachLine)) longest.set(LINE, most(eachLine, String));
  const { columns = [], rows = [] } = typeof eachRow === "object" ? eachRow : {};
  for (const [at, name] of columns.entries())
    longest.set(
      name,
      most(rows, (row) => row[at]),
    );
  return longest;
}

/** The longest value of each parameter stands for all, so that no task's command has to be made. */
function checkLengths(longest: Map<string, number>, texts: readonly string[], path: Path, { refuse }: Checker): void {
  const total = [...longest.values()].reduce((sum, length) => sum + length, 0);
  if (total > LIMITS.parameterLength) {
    const limit = `one task's may have ${LIMITS.parameterLength}; put long text in files, and pass their names`;
    return refuse(path, `the longest values of its parameters have ${total} characters, and ${limit}`);
  }
  let sum = 0;
  for (const text of texts) {
    const length = filledLength(text, longest);
    sum += length;
    if (length <= LIMITS.argumentLength && sum <= LIMITS.bodyBytes) continue;
    return refuse(path, `with its longest values filled in, the command is too long at ${quote(text)}`);
  }
}
