// A job's `inputs` name earlier jobs, as its `after` does, and it waits for those that have not ended.
import type { Actor } from "../../auth/actor.ts";
import { errorAt, within } from "../../model/errors.ts";
import { entryPath, pathWithin } from "../../model/files.ts";
import type { Input } from "../../model/schemas/files.ts";
import { list, quote } from "../../model/wording.ts";
import type { JobDefinition, JobRecord, OutputSource } from "../../store/records.ts";
import { requireManager } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { outputSourceOf } from "./outputs.ts";

/** A job that an input names. One that is made by the same call has no state yet. */
export interface InputJob {
  readonly record: Pick<JobRecord, "id" | "name" | "owner" | "queue" | "continues" | "finishedAtMs">;
  readonly definition: Pick<JobDefinition, "spec">;
}

/** Checks a job's inputs, and returns its definition with their ids and sources, and with the waits that they imply. */
export function withInputs(
  catalog: Catalog,
  actor: Actor,
  definition: JobDefinition,
  find: (reference: string) => InputJob | undefined,
): JobDefinition {
  const { spec } = definition;
  if (!spec.inputs?.length) return definition;
  const after = [...(spec.after ?? [])];
  const inputSources: OutputSource[] = [];
  const inputs = spec.inputs.map((input, at) =>
    within(["spec", "inputs", at], () => {
      const job = find(input.job);
      if (!job) throw errorAt("UnknownDependency", [], `${quote(input.job)} is not one job of this call, nor one of yours`);
      const { id, finishedAtMs } = job.record;
      requireManager(catalog, actor, job.record, "read its files");
      checkPath(input, job);
      if (finishedAtMs === undefined && !after.some((each) => each.job === id)) after.push({ job: id, condition: "succeeded" });
      inputSources.push(outputSourceOf(job));
      return { ...input, job: id };
    }),
  );
  const resolved = { ...spec, inputs, after: after.length > 0 ? after : spec.after };
  return { ...definition, spec: resolved, inputsAsWritten: spec.inputs, inputSources };
}

/** A path with a parameter in it cannot be judged until its task has run. */
function checkPath({ path = "" }: Input, { record: { name }, definition }: InputJob): void {
  const { outputs = [] } = definition.spec;
  if (outputs.length === 0) throw errorAt("Invalid", [], `job ${name} has no outputs; give it some with --outputs`);
  const wanted = entryPath(path);
  const overlaps = (output: string): boolean =>
    output.includes("{") || (pathWithin(entryPath(output), wanted) ?? pathWithin(wanted, entryPath(output))) !== undefined;
  if (outputs.some(overlaps)) return;
  throw errorAt("Invalid", ["path"], `job ${name} has no output ${quote(path)}, only ${list(outputs.map(quote))}`);
}
