// A job's `inputs` name earlier jobs, as its `after` does, and it waits for them to succeed unless that says otherwise.
import type { Actor } from "../../auth/actor.ts";
import { errorAt, mapAll, within } from "../../model/errors.ts";
import { entryPath, pathWithin } from "../../model/files.ts";
import type { Input } from "../../model/schemas/files.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import { list, quote } from "../../model/wording.ts";
import type { JobDefinition, JobRecord } from "../../store/records.ts";
import { requireManager } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { outputSourceOf } from "../jobs/index.ts";

/** A job that an input names, which the same call may be making. */
export interface InputJob {
  readonly record: Pick<JobRecord, "id" | "name" | "owner" | "queue" | "continues">;
  readonly definition: Pick<JobDefinition, "spec">;
}

/** Checks a job's inputs, and returns its definition with their ids and sources, and with the waits that they imply. */
export function withInputs(
  catalog: Catalog,
  actor: Actor,
  definition: JobDefinition,
  find: (reference: string) => readonly InputJob[],
): JobDefinition {
  const { spec } = definition;
  if (!spec.inputs?.length) return definition;
  const found = mapAll(spec.inputs, (input, at) =>
    within(["spec", "inputs", at], () => {
      const [job, namesake] = find(input.job);
      if (!job || namesake) {
        const why = job
          ? "several jobs of this call have that name"
          : "it is not in this call, and is none of your jobs";
        throw errorAt("UnknownDependency", [], `cannot take the outputs of ${quote(input.job)}: ${why}`);
      }
      requireManager(catalog, actor, job.record, "read its files");
      checkPath(input, job);
      return { input: { ...input, job: job.record.id }, source: outputSourceOf(job.record, job.definition) };
    }),
  );
  const inputs = found.map(({ input }) => input);
  const implied = inputs.map(({ job }): Dependency => ({ job, condition: "succeeded" }));
  return {
    ...definition,
    spec: { ...spec, inputs, after: withWaits(spec.after ?? [], implied) },
    inputsAsWritten: spec.inputs,
    inputSources: found.map(({ source }) => source),
  };
}

/** Adds the waits for jobs of which `after` says nothing. */
export function withWaits(after: readonly Dependency[], waits: readonly Dependency[]): Dependency[] {
  const all = [...after];
  for (const wait of waits) if (!all.some(({ job }) => job === wait.job)) all.push(wait);
  return all;
}

/** A path with a parameter in it can be judged only as far as that. */
function checkPath({ path = "" }: Input, { record: { name }, definition }: InputJob): void {
  const { outputs = [] } = definition.spec;
  if (outputs.length === 0) throw errorAt("Invalid", [], `job ${name} has no outputs; give it some with --outputs`);
  const wanted = entryPath(path);
  const overlaps = (output: string): boolean => {
    const known = Math.min(...[output, wanted].map((each) => (each.includes("{") ? each.indexOf("{") : Infinity)));
    if (known < Infinity) return output.slice(0, known).startsWith(wanted.slice(0, known)) || wanted.startsWith(output);
    return (pathWithin(output, wanted) ?? pathWithin(wanted, output)) !== undefined;
  };
  if (outputs.map(entryPath).some(overlaps)) return;
  throw errorAt("Invalid", ["path"], `job ${name} has no output ${quote(path)}, only ${list(outputs.map(quote))}`);
}
