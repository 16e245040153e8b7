import { errorAt } from "../../model/errors.ts";
import { jsonPieces } from "../../model/pieces.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import type { SweepRows } from "../../model/sweep/sweep.ts";
import { digestOfTexts } from "../../runtime/digest.ts";
import { atOnce, type Steps } from "../../runtime/steps.ts";

const digests = new WeakMap<readonly unknown[], string>();

/** Works out the digests of a sweep's values, which may take long, so that `detachRows` finds them ready. */
export function* digestRows({ eachLine, eachRow }: JobSpec): Steps {
  for (const values of [eachLine, typeof eachRow === "object" && eachRow.rows]) {
    if (Array.isArray(values)) yield* digestOfValues(values);
  }
}

function* digestOfValues(values: readonly unknown[]): Steps<string> {
  const digest = digests.get(values) ?? (yield* digestOfTexts(asQuotedJson(values)));
  digests.set(values, digest);
  return digest;
}

/** Stored digests are of the values' JSON as a JSON text. */
function* asQuotedJson(values: readonly unknown[]): Generator<string> {
  yield '"';
  for (const piece of jsonPieces(values)) yield JSON.stringify(piece).slice(1, -1);
  yield '"';
}

/** Takes a sweep's lines and rows out of its spec, and leaves what tells them from any others. */
export function detachRows(spec: JobSpec): { spec: JobSpec; rows?: SweepRows } {
  const { eachLine, eachRow } = spec;
  const lines = Array.isArray(eachLine) ? eachLine : undefined;
  const { columns = [], rows } = typeof eachRow === "object" ? eachRow : {};
  if (!lines && !rows) return { spec };
  const summaryOf = (values: readonly unknown[]) => ({
    count: values.length,
    digest: atOnce(digestOfValues(values)),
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
