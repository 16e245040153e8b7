import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import type { IndexRange, JobRecord, StoredJob } from "../../store/records.ts";
import { manages, requireManager } from "../access/permissions.ts";
import { isMet } from "../jobs/dependencies.ts";
import type { PlannedJob } from "../jobs/first-record.ts";
import { admitWithParties } from "../joint/admission.ts";
import { refuseIfPart, wholeSpec } from "../joint/definition.ts";
import { jobById } from "../lookup.ts";
import { asSubmitted } from "../observed/objects/submitted.ts";
import type { Actor, World } from "../world.ts";
import { refuseIfObserved, refuseIfSwarm } from "./actions.ts";
import { createJobs } from "./new-jobs.ts";

/** Makes a job again, and then those that were skipped because of it, as far as the actor manages them. */
export async function retry(world: World, actor: Actor, first: StoredJob): Promise<StoredJob[]> {
  const { name, state } = first.record;
  const { catalog } = world.clusters;
  requireManager(catalog, actor, first.record, "retry it");
  refuseIfObserved(first, "retried");
  refuseIfPart(first, "retried");
  refuseIfSwarm(first);
  if (state === "Completed") throw new MusterError("Conflict", `job ${name} is Completed; to run it again, use submit`);
  if (!jobLifecycle.isFinal(state)) throw new MusterError("Conflict", `job ${name} is ${state}, and has not ended`);

  const olds = [first];
  for (const { record } of olds) {
    const skipped = await world.history.jobs({ skippedBy: record.id, limit: Number.MAX_SAFE_INTEGER });
    for (const job of skipped.reverse()) if (manages(catalog, actor, job.record)) olds.push(job);
  }
  const newIds = new Map(olds.map(({ record }) => [record.id, world.newJobId()]));
  const predecessors = new Map<string, JobRecord>();
  const planned: PlannedJob[] = [];
  for (const old of olds) {
    const { id, name, owner, awaiting } = old.record;
    const standIns = new Map<string, string>();
    for (const dependency of awaiting) {
      const record = newIds.has(dependency.job) ? undefined : await standIn(world, dependency, name);
      if (record) predecessors.set(record.id, record);
      standIns.set(dependency.job, record?.id ?? newIds.get(dependency.job) ?? dependency.job);
    }
    const moved = ({ job, condition }: Dependency): Dependency => ({ job: standIns.get(job) ?? job, condition });
    const written = asSubmitted(old.definition);
    const spec = { ...written.spec, after: written.spec.after?.map(moved) };
    const definition = { ...written, spec, succeeded: await succeededTasks(world, old) };
    planned.push({ id: newIds.get(id) ?? id, name, owner, definition, awaiting: awaiting.map(moved), retryOf: id });
  }
  const admitted = planned.map(({ definition, ...plan }): PlannedJob => {
    // A link or a dataset may have gone since, and a dataset may have moved.
    const { locations } = admitWithParties(
      world,
      catalog,
      { apiVersion: "muster.dev/v1", kind: "Job", metadata: { name: plan.name }, spec: wholeSpec(definition) },
      { actor: { ...actor, onOwnMachine: definition.fromOwnMachine } },
    );
    return { ...plan, definition: { ...definition, locations } };
  });
  world.audit.record(
    actor,
    planned.map(({ id }) => `Job/${id}`),
    `from Job/${first.record.id}`,
  );
  return createJobs(world, admitted, predecessors);
}

/** The job that a condition should now wait for: the one that it named, or if that let it down, its latest retry. */
async function standIn(world: World, dependency: Dependency, dependent: string): Promise<JobRecord> {
  for (let id = dependency.job; ; ) {
    const record = (await jobById(world, id))?.record;
    if (!record) throw new MusterError("UnknownDependency", `${dependent} waits for ${id}, which was deleted`);
    const [again] = isMet(dependency, record) ? [] : await world.history.jobs({ retryOf: id, limit: 1 });
    if (!again) return record;
    id = again.record.id;
  }
}

async function succeededTasks(world: World, { record, definition }: StoredJob): Promise<IndexRange[][] | undefined> {
  const { gang, groups } = definition.spec;
  if (gang !== "none" || definition.joint || definition.spec.object || !record.tasks.Completed) return undefined;
  const done = new Map(groups.map(({ name, replicas }) => [name, new Uint8Array(replicas)]));
  for await (const { group, index } of world.history.tasksOf(record.id, ["Completed"])) {
    done.get(group)?.fill(1, index, index + 1);
  }
  return [...done.values()].map((flags, at) => {
    for (const [first, last] of definition.succeeded?.[at] ?? []) flags.fill(1, first, last + 1);
    const ranges: IndexRange[] = [];
    for (let first = flags.indexOf(1); first >= 0; ) {
      const end = flags.indexOf(0, first);
      ranges.push([first, (end < 0 ? flags.length : end) - 1]);
      first = end < 0 ? -1 : flags.indexOf(1, end);
    }
    return ranges;
  });
}
