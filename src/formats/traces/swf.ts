// The Standard Workload Format of the Parallel Workloads Archive.

import { LIMITS } from "../../model/limits.ts";
import { UNIT } from "../../model/quantity.ts";
import { plural, quote } from "../../model/wording.ts";
import { amountsOf, needsOf } from "./needs.ts";
import { malformed, Trace, type TraceGroup, type TraceRow } from "./trace.ts";

const FIELDS = 18;
const FIELD = {
  id: 1,
  submit: 2,
  run: 4,
  given: 5,
  requested: 8,
  limit: 9,
  status: 11,
  user: 12,
  group: 13,
  queue: 15,
};
/** The statuses of rows that each tell of one period of a job that was swapped out. */
const PARTIAL = [2, 3, 4];
const ONE_CPU = needsOf({ cpu: UNIT });

export function isSwf(lines: readonly string[]): boolean {
  return lines
    .slice(0, 200)
    .some((line) => /^\s*;\s*(MaxProcs|MaxNodes)\s*:/i.test(line) || /^\s*(-?[\d.]+\s+){17}-?[\d.]+\s*$/.test(line));
}

/** On the log's own machine a job is one task. On nodes it is a gang, with a task for each processor. */
export function readSwf(file: string, lines: readonly string[], onNodes: boolean): Trace {
  const trace = new Trace(file, "swf");
  const header = new Map<string, number>();
  const whole = new Set<number>();
  const sizes = new Map<number, TraceGroup[]>();

  const groupsOf = (size: number): TraceGroup[] => {
    if (onNodes && size > LIMITS.arrayTasks) throw malformed(`${size} processors are too many to place one by one`);
    const groups = sizes.get(size) ?? [
      onNodes
        ? { needs: ONE_CPU, count: size, minimum: size }
        : { needs: needsOf({ cpu: BigInt(size) * UNIT }), count: 1, minimum: 1 },
    ];
    sizes.set(size, groups);
    return groups;
  };

  const readRow = (text: string, line: number): TraceRow => {
    const numbers = numbersIn(text);
    const field = (name: keyof typeof FIELD): number => numbers[FIELD[name] - 1] ?? -1;
    if (!PARTIAL.includes(field("status"))) whole.add(field("id"));
    else if (whole.has(field("id"))) return "of parts of jobs that are also listed whole";
    const size = field("requested") > 0 ? field("requested") : field("given");
    if (size <= 0 || field("run") <= 0 || field("limit") <= 0) return "with no size, run time or time limit";
    if (!Number.isInteger(size)) throw malformed(`its size, ${size}, is not a whole number`);
    if (field("submit") < 0) throw malformed("it has no submit time");
    return {
      line,
      name: `${field("id")}`,
      user: field("user") < 0 ? undefined : `${field("user")}`,
      queues: [`group-${field("group")}`, `queue-${field("queue")}`],
      times: { submitMs: toMs(field("submit")), runMs: toMs(field("run")) },
      timeLimitMs: toMs(field("limit")),
      groups: groupsOf(size),
    };
  };

  for (const [at, untrimmed] of lines.entries()) {
    const text = untrimmed.trim();
    const [, key, value] = /^;\s*(MaxProcs|MaxNodes)\s*:\s*(\d{1,9})(\s+\D|\s*$)/i.exec(text) ?? [];
    if (key && Number(value) > 0) header.set(key.toLowerCase(), Number(value));
    if (text !== "" && !text.startsWith(";")) trace.add(at + 1, () => readRow(text, at + 1));
  }
  const processors = header.get("maxprocs") ?? header.get("maxnodes");
  if (processors === undefined || onNodes) return trace;
  if (!header.has("maxprocs")) trace.notes.push(`the log gives no MaxProcs, so its MaxNodes (${processors}) is used`);
  trace.machine = { name: "machine", capacity: amountsOf({ cpu: BigInt(processors) * UNIT }), models: [] };
  return trace;
}

function numbersIn(text: string): number[] {
  const words = text.split(/\s+/);
  if (words.length !== FIELDS) throw malformed(`it has ${plural(words.length, "field")}, and SWF has ${FIELDS}`);
  return words.map((word, at) => {
    if (/^-?\d{1,12}(\.\d+)?$/.test(word)) return Number(word);
    throw malformed(`field ${at + 1} is ${quote(word)}; expected a number`);
  });
}

function toMs(seconds: number): number {
  return Math.round(seconds * 1000);
}
