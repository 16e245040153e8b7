import { errorAt } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { JobSpec, ValidJob } from "../../model/schemas/job.ts";
import type { JobDefinition, StoredJob } from "../../store/records.ts";
import type { Catalog } from "../catalog.ts";
import { judge } from "../jobs/acceptance.ts";
import { LiveJob } from "../jobs/live-job.ts";
import type { World } from "../world.ts";
import { refuseIfObserved } from "./actions.ts";
import { withLimits } from "./admission.ts";
import { digestOf } from "./digest.ts";

/** Checks what `apply` would do to a job that exists. Answers with the way to do it, unless nothing would change. */
export function planJobUpdate(
  world: World,
  catalog: Catalog,
  { record, definition }: StoredJob,
  manifest: ValidJob,
): (() => void) | undefined {
  const refuse = (field: string[], why: string): Error =>
    errorAt("Conflict", ["spec", ...field], `job ${record.name} ${why}; to make a new job, use submit`);
  refuseIfObserved({ record, definition }, "changed");
  const old = definition.spec;
  if (!isSameJob(definition, manifest)) {
    throw refuse([], "exists, and apply changes only its priority, time limit and replicas");
  }
  const { priority, groups, timeLimit = old.timeLimit } = manifest.spec;
  const isResized = groups.some(({ replicas }, at) => replicas !== old.groups[at]?.replicas);
  if (priority === old.priority && timeLimit === old.timeLimit && !isResized) return undefined;

  const job = world.jobs.get(record.id);
  if (!job || jobLifecycle.isFinal(job.state)) throw refuse([], `is ${record.state}, and can no longer change`);
  const spec: JobSpec = { ...old, priority, groups, timeLimit };
  if (timeLimit !== old.timeLimit) withLimits(catalog, { ...spec, gracePeriod: undefined });
  if (isResized) {
    if (record.lastAttempt > 0 || definition.succeeded) throw refuse(["groups"], "has started, so its size is fixed");
    const verdict = judge(world, new LiveJob({ record, definition: { ...definition, spec } }));
    if (verdict.type === "never") throw errorAt("Conflict", ["spec", "groups"], verdict.message);
  }
  return () => {
    const { id, name, state, attempt } = record;
    job.definition = { ...definition, spec };
    world.ledger.changes.definitions.set(id, job.definition);
    world.ledger.record({ kind: "Job", name, job: id, attempt, event: "Updated", state });
    world.jobs.save(job);
  };
}

/** Whether they differ only in what may change. The manifest may be as it was written, or as `get` prints it. */
function isSameJob({ labels = {}, spec: old, afterAsWritten }: JobDefinition, { metadata, spec }: ValidJob): boolean {
  const fixed = ({ priority: _, timeLimit: __, groups, gracePeriod = old.gracePeriod, ...rest }: JobSpec): string =>
    digestOf({ ...rest, gracePeriod, groups: groups.map((group) => ({ ...group, replicas: 0 })) });
  const isSameSpec = [old, { ...old, after: afterAsWritten }].some((each) => fixed(each) === fixed(spec));
  return isSameSpec && digestOf(labels) === digestOf(metadata.labels ?? {});
}
