import { errorAt } from "../../model/errors.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import type { SweepRows } from "../../model/sweep/sweep.ts";
import { digestOf } from "../../runtime/digest.ts";

/** Takes a sweep's lines and rows out of its spec, and leaves what tells them from any others. */
export function detachRows(spec: JobSpec): { spec: JobSpec; rows?: SweepRows } {
  const { eachLine, eachRow } = spec;
  const lines = Array.isArray(eachLine) ? eachLine : undefined;
  const { columns = [], rows } = typeof eachRow === "object" ? eachRow : {};
  if (!lines && !rows) return { spec };
  const summaryOf = (values: readonly unknown[]) => ({
    count: values.length,
    digest: digestOf(JSON.stringify(values)),
  });
  return {
    spec: {
      ...spec,
      eachLine: lines ? summaryOf(lines) : eachLine,
      eachRow: rows ? { columns, ...summaryOf(rows) } : eachRow,
    },
    rows: { lines, table: rows && { columns, rows } },
  };
}

/** A new job must come with the values themselves. */
export function requireRows({ eachLine, eachRow }: JobSpec): void {
  const given = [
    ["eachLine", eachLine, Array.isArray(eachLine)],
    ["eachRow", eachRow, typeof eachRow === "object" && eachRow.rows],
  ] as const;
  for (const [key, value, hasValues] of given) {
    if (value === undefined || hasValues) continue;
    const why =
      typeof value === "string"
        ? "names a file, which only muster submit and muster apply can read; give the values themselves"
        : "only counts the values of an earlier job; name their file, or give the values themselves";
    throw errorAt("Invalid", ["spec", key], `spec.${key}: ${why}`);
  }
}
