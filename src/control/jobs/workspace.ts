import type { Workspace } from "../../executors/contract.ts";
import { snapshotOf, startsWithFiles, usesFiles } from "../../model/schemas/files.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { fillIn, type Parameters } from "../../model/sweep/placeholders.ts";
import type { JobDefinition, JobRecord, OutputSource, StoredJob } from "../../store/records.ts";

export function workspaceOf(spec: JobSpec, parameters?: Parameters): Workspace | undefined {
  if (!usesFiles(spec)) return undefined;
  const outputs = spec.outputs?.map((path) => fillIn(path, parameters)) ?? [];
  return { hasFiles: startsWithFiles(spec), outputs, isArray: spec.gang === "none" };
}

/** A retry of an array has the outputs of the tasks that it took over, so they are all filed under the first job. */
export function outputSourceOf(
  { id, continues }: Pick<JobRecord, "id" | "continues">,
  { spec }: Pick<JobDefinition, "spec">,
): OutputSource {
  return { source: continues?.[0] ?? id, isArray: spec.gang === "none" };
}

/** The stored files that must stay for as long as the job's record does. */
export function sourcesOf({ record, definition }: StoredJob): string[] {
  const { spec, inputSources = [] } = definition;
  const own = spec.outputs?.length ? [outputSourceOf(record, definition)] : [];
  return [...[...own, ...inputSources].map(({ source }) => source), ...[snapshotOf(spec) ?? []].flat()];
}
