import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import type { JobRecord, StoredJob } from "../../store/records.ts";
import { manages, requireManager } from "../access/permissions.ts";
import { isMet } from "../jobs/dependencies.ts";
import type { PlannedJob } from "../jobs/first-record.ts";
import { jobById, requireJob } from "../jobs/lookup.ts";
import { createJobs, type Predecessors } from "../planning/new-jobs.ts";
import { isUnknown } from "../restore/unknown-jobs.ts";
import { admitWithParties } from "../workloads/joint/admission.ts";
import { refuseIfPart, wholeSpec } from "../workloads/joint/definition.ts";
import { asSubmitted } from "../workloads/object/phases.ts";
import type { Actor, World } from "../world.ts";
import { refuseIfObserved, refuseIfSwarm } from "./actions.ts";
import { checkVolumes, inheritanceFrom } from "./inheritance.ts";
import { once } from "./receipts.ts";

export interface RetryRequest {
  readonly job: string;
  /** Takes over neither the volumes nor the tasks that have succeeded. */
  readonly fromScratch?: boolean;
  readonly idempotencyKey?: string;
}

/**
 * Makes the job that continues one that has ended, and then likewise for those that were skipped because of it, as far
 * as the actor manages them. A job has one retry, so asking again answers with that, until it is deleted. It needs `world.jobs.lockEnded`.
 */
export async function retry(world: World, actor: Actor, request: RetryRequest): Promise<StoredJob[]> {
  const { job: reference, fromScratch = false, idempotencyKey } = request;
  return once(world, actor, { idempotencyKey, request: ["retry", reference, fromScratch] }, async () => {
    const first = await requireJob(world, actor, reference);
    checkRetriable(world, actor, first);
    const made = first.record.retriedBy === undefined ? undefined : await jobById(world, first.record.retriedBy);
    if (made && fromScratch && (made.record.continues ?? made.record.volumesOf))
      throw new MusterError("Conflict", `job ${first.record.name} has been retried as ${made.record.id}; retry that`);
    if (made) return () => [made];
    const plan = await planRetries(world, await withSkipped(world, actor, first), fromScratch);
    return () => makeRetries(world, actor, plan);
  });
}

function checkRetriable(world: World, actor: Actor, job: StoredJob): void {
  const { name, state } = job.record;
  requireManager(world.clusters.catalog, actor, job.record, "retry it");
  refuseIfObserved(job, "retried");
  refuseIfPart(job, "retried");
  refuseIfSwarm(job);
  if (isUnknown(job))
    throw new MusterError("Unsupported", `job ${name} is not in the backup that was restored; submit it again`);
  if (state === "Completed") throw new MusterError("Conflict", `job ${name} is Completed; to run it again, use submit`);
  if (!jobLifecycle.isFinal(state)) throw new MusterError("Conflict", `job ${name} is ${state}, and has not ended`);
}

async function withSkipped(world: World, actor: Actor, first: StoredJob): Promise<StoredJob[]> {
  // It may have ended just now, and then neither they nor its clean-up are on record until the next commit.
  if (world.jobs.get(first.record.id)) await world.ledger.flush();
  if (first.record.deleteWhenDone || world.jobs.erasing.has(first.record.id))
    throw new MusterError("NotFound", `job ${first.record.name} has been deleted`);
  const jobs = [first];
  for (const { record } of jobs) {
    const skipped = await world.history.jobs({ skippedBy: record.id, limit: Number.MAX_SAFE_INTEGER });
    for (const job of skipped.reverse()) {
      const isLeft = job.record.retriedBy === undefined && !world.jobs.erasing.has(job.record.id);
      if (isLeft && manages(world.clusters.catalog, actor, job.record)) jobs.push(job);
    }
  }
  return jobs;
}

interface Retries {
  /** By the job that each retries. */
  readonly plans: ReadonlyMap<StoredJob, PlannedJob>;
  readonly predecessors: Predecessors;
}

async function planRetries(world: World, olds: readonly StoredJob[], fromScratch: boolean): Promise<Retries> {
  const newIds = new Map(olds.map(({ record }) => [record.id, world.newJobId()]));
  const predecessors = new Map<string, JobRecord>();
  const plans = new Map<StoredJob, PlannedJob>();
  for (const old of olds) {
    const { id, name, owner, awaiting } = old.record;
    const standIns = new Map<string, string>();
    for (const dependency of awaiting) {
      const standIn = await standInFor(world, dependency, name, newIds);
      if (!newIds.has(standIn.id)) predecessors.set(standIn.id, standIn);
      standIns.set(dependency.job, newIds.get(standIn.id) ?? standIn.id);
    }
    const moved = ({ job, condition }: Dependency): Dependency => ({ job: standIns.get(job) ?? job, condition });
    const { succeeded, ...inherited } = fromScratch ? { succeeded: undefined } : await inheritanceFrom(world, old);
    const written = asSubmitted(old.definition);
    const definition = { ...written, spec: { ...written.spec, after: written.spec.after?.map(moved) }, succeeded };
    plans.set(old, {
      id: newIds.get(id) ?? id,
      name,
      owner,
      definition,
      awaiting: awaiting.map(moved),
      retryOf: id,
      ...inherited,
    });
  }
  return { plans, predecessors };
}

function makeRetries(world: World, actor: Actor, { plans, predecessors }: Retries): StoredJob[] {
  const admitted = [...plans].map(([old, plan]) => {
    checkVolumes(world, old, plan);
    return readmit(world, actor, plan);
  });
  for (const [{ record }, { id, volumesOf, cluster = "" }] of plans) {
    const { name, attempt, state } = record;
    world.ledger.changes.jobs.set(record.id, { ...record, retriedBy: id });
    world.ledger.record({ kind: "Job", name, job: record.id, attempt, event: "Retried", state, message: `as ${id}` });
    if (volumesOf !== undefined) world.cleanups.cancel(cluster, volumesOf);
  }
  world.audit.record(
    actor,
    admitted.map(({ id }) => `Job/${id}`),
    `from Job/${admitted[0]?.retryOf}`,
  );
  return createJobs(world, admitted, predecessors);
}

/** A link or a dataset may have gone since, and a dataset may have moved. */
function readmit(world: World, actor: Actor, plan: PlannedJob): PlannedJob {
  const { name, definition } = plan;
  const { locations } = admitWithParties(
    world,
    world.clusters.catalog,
    { apiVersion: "muster.dev/v1", kind: "Job", metadata: { name }, spec: wholeSpec(definition) },
    { actor: { ...actor, onOwnMachine: definition.fromOwnMachine } },
  );
  return { ...plan, definition: { ...definition, locations } };
}

/** The job that a condition should now wait for: the one that it named, or if that let it down, its latest retry. */
async function standInFor(
  world: World,
  dependency: Dependency,
  dependent: string,
  retried: ReadonlyMap<string, string>,
): Promise<JobRecord> {
  for (let id = dependency.job; ; ) {
    const record = (await jobById(world, id))?.record;
    if (!record) throw new MusterError("UnknownDependency", `${dependent} waits for ${id}, which was deleted`);
    if (retried.has(id) || record.retriedBy === undefined || isMet(dependency, record)) return record;
    id = record.retriedBy;
  }
}
