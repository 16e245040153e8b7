import { UsageError } from "../exit.ts";
import { readSource } from "../files.ts";

/** Puts the values of each file that a job's `eachLine` or `eachRow` names in the place of that name. */
export async function withSweepFiles<Manifest extends object>(manifests: readonly Manifest[]): Promise<Manifest[]> {
  const result: Manifest[] = [];
  for (const manifest of manifests) result.push(await withValues(manifest));
  return result;
}

async function withValues<Manifest extends object>(manifest: Manifest): Promise<Manifest> {
  const { kind = "Job", spec } = Object(manifest);
  const { eachLine, eachRow } = Object(spec);
  const isFile = (value: unknown): value is string => kind === "Job" && typeof value === "string" && value !== "";
  if (!isFile(eachLine) && !isFile(eachRow)) return manifest;
  if (eachLine === "-" && eachRow === "-") throw new UsageError('"-" is standard input; give it only once');
  const { readLines, readTable } = await import("../../formats/parameter-files.ts");
  const values = {
    eachLine: isFile(eachLine) ? readLines(await readSource(eachLine)) : eachLine,
    eachRow: isFile(eachRow) ? readTable(await readSource(eachRow)) : eachRow,
  };
  return { ...manifest, spec: { ...spec, ...values } };
}
