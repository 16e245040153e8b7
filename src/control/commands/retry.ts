import type { Actor } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import { MusterError, passes } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import type { ValidChange } from "../../model/schemas/job-change.ts";
import { digestOf } from "../../runtime/digest.ts";
import { Slice } from "../../runtime/slices.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import { manages, requireManager } from "../access/index.ts";
import type { Catalog, Cleanups } from "../clusters/index.ts";
import { isMet, type JobLookup, judge, outputSourceOf, type PlannedJob } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { checkNotify, type NotificationOptions } from "../notifications/index.ts";
import {
  type ChangeDeps,
  type ChangeRequest,
  changedDefinition,
  changedSpec,
  createJobs,
  findJobs,
  manifestOf,
  type Predecessors,
} from "../planning/index.ts";
import { isUnknown } from "../restore/index.ts";
import { admitWithParties } from "../workloads/joint/index.ts";
import { deadEndOf } from "./dead-ends.ts";
import { checkVolumes, inheritanceFrom } from "./inheritance.ts";
import { once } from "./receipts.ts";

export interface RetryDeps extends ChangeDeps, NotificationOptions, Pick<Kernel, "clock" | "committer" | "history"> {
  readonly lookup: JobLookup;
  readonly catalog: Catalog;
  readonly cleanups: Cleanups;
  readonly audit: Audit;
}

export interface RetryRequest {
  readonly job: string;
  /** The retry takes over neither the volumes nor the tasks that have succeeded. */
  readonly fromScratch?: boolean;
  /** For the job itself, and not for those that were skipped because of it. */
  readonly change?: ValidChange;
  readonly idempotencyKey?: string;
}

/**
 * Retries a job that has ended, and the jobs that were skipped because of it, as far as the actor manages them. A job
 * has one retry, so a second call returns that, until it is deleted. Call this inside `jobs.lockEnded`.
 */
export async function retry(deps: RetryDeps, actor: Actor, request: RetryRequest): Promise<StoredJob[]> {
  const { job: reference, fromScratch = false, idempotencyKey } = request;
  const change = Object.values(request.change ?? {}).some((value) => value !== undefined) ? request.change : undefined;
  const asked = ["retry", reference, fromScratch, ...(change ? [change] : [])];
  return once(deps, actor, { idempotencyKey, request: asked }, async () => {
    const first = await deps.lookup.require(actor, reference);
    checkRetriable(deps, actor, first);
    const made = first.record.retriedBy === undefined ? undefined : await deps.lookup.byId(first.record.retriedBy);
    if (made && fromScratch && (made.record.continues ?? made.record.volumesOf))
      throw new MusterError("Conflict", `job ${first.record.name} has been retried as ${made.record.id}; retry that`);
    if (made && change) await requireChangeIn(deps, made, first, change);
    if (made) return mapInSteps([made], (job) => job);
    const predecessors = await findJobs(deps, actor, change?.after?.map(({ job }) => job) ?? []);
    const olds = await withSkipped(deps, actor, first);
    const retries = await planRetries(deps, olds, fromScratch, change?.after !== undefined);
    return makeRetries(deps, actor, () =>
      change ? withChange(deps, retries, first, { actor, change, predecessors }) : retries,
    );
  });
}

/** The same command given twice finds its own retry. Any other change would be lost, so it is refused. */
async function requireChangeIn(deps: RetryDeps, made: StoredJob, first: StoredJob, change: ValidChange): Promise<void> {
  const { spec } = made.definition;
  const asWritten = { ...spec, after: made.definition.afterAsWritten };
  if (digestOf(changedSpec(asWritten, change)) === digestOf(changedSpec(asWritten, {}))) return;
  let last = made.record;
  while (last.retriedBy !== undefined) {
    const next = await deps.lookup.byId(last.retriedBy);
    if (!next) break;
    last = next.record;
  }
  const verb = jobLifecycle.isFinal(last.state) ? "retry" : "update";
  const advice =
    last.state === "Completed" ? "to run it again, use submit" : `give the change to: muster ${verb} ${last.id}`;
  throw new MusterError(
    "Conflict",
    `job ${first.record.name} has been retried as ${last.id}, which is ${last.state}; ${advice}`,
  );
}

function withChange(
  deps: RetryDeps,
  { plans, predecessors }: Retries,
  first: StoredJob,
  request: ChangeRequest,
): Retries {
  const plan = plans.get(first);
  if (!plan) throw new Error(`no retry of ${first.record.id} has been planned`);
  const definition = changedDefinition(deps, request, first.record, plan);
  const awaiting = request.change.after ? (definition.spec.after ?? []) : plan.awaiting;
  return {
    plans: new Map(plans).set(first, { ...plan, definition, awaiting }),
    predecessors: new Map([...predecessors, ...request.predecessors]),
  };
}

/** Whether a retry with no change would be taken, and would not just end as the job did. */
export async function isWorthRetrying(deps: RetryDeps, actor: Actor, job: StoredJob): Promise<boolean> {
  const { record } = job;
  const definition = deps.jobs.workloads.of(job).asSubmitted?.(job) ?? job.definition;
  const plan = { ...record, definition };
  if (!passes(() => readmit(deps, actor, job, plan))) return false;
  if (record.state === "Rejected" && judge(deps, deps.jobs.draft(plan)).type === "never") return false;
  const { groups } = deps.jobs.workloads.wholeSpec(job);
  if (deadEndOf(deps.parties(), { groups }, new Map())) return false;
  const unmet = record.awaiting.find((each) => each.job === record.skippedBy);
  if (!unmet) return true;
  const standIn = await standInFor(deps, unmet, record.name, new Map()).catch(() => undefined);
  return standIn !== undefined && (!jobLifecycle.isFinal(standIn.record.state) || isMet(unmet, standIn.record));
}

export function checkRetriable(deps: RetryDeps, actor: Actor, job: StoredJob): void {
  const { name, state } = job.record;
  requireManager(deps.catalog, actor, job.record, "retry it");
  deps.jobs.workloads.of(job).refuse?.(job, "retried");
  deps.jobs.workloads.refuseIfUnlisted(job);
  if (isUnknown(job))
    throw new MusterError("Unsupported", `job ${name} is not in the backup that was restored; submit it again`);
  if (state === "Completed") throw new MusterError("Conflict", `job ${name} is Completed; to run it again, use submit`);
  if (!jobLifecycle.isFinal(state)) throw new MusterError("Conflict", `job ${name} is ${state}, and has not ended`);
}

async function withSkipped(deps: RetryDeps, actor: Actor, first: StoredJob): Promise<StoredJob[]> {
  // If the job has only just ended, the jobs skipped for it and its clean-up are not stored until the next commit.
  if (deps.jobs.get(first.record.id)) await deps.committer.flush();
  if (first.record.deleteWhenDone || deps.jobs.erasing.has(first.record.id))
    throw new MusterError("NotFound", `job ${first.record.name} has been deleted`);
  const jobs = [first];
  const slice = new Slice(deps.clock);
  for (const { record } of jobs) {
    if (slice.isOver) await slice.next();
    const skipped = await deps.history.jobs({ skippedBy: record.id, limit: Number.MAX_SAFE_INTEGER });
    for (const job of skipped.reverse()) {
      const isLeft = job.record.retriedBy === undefined && !deps.jobs.erasing.has(job.record.id);
      if (isLeft && manages(deps.catalog, actor, job.record)) jobs.push(job);
    }
  }
  return jobs;
}

interface Retries {
  /** The new jobs, keyed by the job that each retries. */
  readonly plans: ReadonlyMap<StoredJob, PlannedJob>;
  readonly predecessors: Predecessors;
}

/** `hasNewAfter` says that the first job is to wait for others than it did, so those may as well have been deleted. */
async function planRetries(
  deps: RetryDeps,
  olds: readonly StoredJob[],
  fromScratch: boolean,
  hasNewAfter: boolean,
): Promise<Retries> {
  const newIds = new Map(olds.map(({ record }) => [record.id, deps.jobs.newId()]));
  const predecessors = new Map<string, StoredJob>();
  const plans = new Map<StoredJob, PlannedJob>();
  const slice = new Slice(deps.clock);
  for (const old of olds) {
    const { id, name, owner } = old.record;
    const { inputs = [] } = old.definition.spec;
    const isKept = ({ job }: Dependency): boolean =>
      !hasNewAfter || old !== olds[0] || inputs.some((each) => each.job === job);
    const awaiting = old.record.awaiting.filter(isKept);
    const standIns = new Map<string, string>();
    for (const dependency of awaiting) {
      if (slice.isOver) await slice.next();
      const standIn = await standInFor(deps, dependency, name, newIds);
      const { id } = standIn.record;
      if (!newIds.has(id)) predecessors.set(id, standIn);
      standIns.set(dependency.job, newIds.get(id) ?? id);
    }
    const moved = <Named extends { job: string }>(named: Named): Named => ({
      ...named,
      job: standIns.get(named.job) ?? named.job,
    });
    const workload = deps.jobs.workloads.of(old);
    const inheritance = fromScratch ? {} : await inheritanceFrom(deps.history, old, workload.isRetriedWhole);
    const { succeeded, ...inherited } = inheritance;
    const written = workload.asSubmitted?.(old) ?? old.definition;
    const spec = { ...written.spec, after: written.spec.after?.map(moved), inputs: written.spec.inputs?.map(moved) };
    const definition = { ...written, spec, succeeded, cancelled: undefined };
    const plan = { id: newIds.get(id) ?? id, name, owner, definition, awaiting: awaiting.map(moved), retryOf: id };
    plans.set(old, { ...plan, ...inherited, rows: await deps.history.rowsOf(old) });
  }
  return { plans: withInputSources(plans, predecessors), predecessors };
}

/** An input that now names a retry comes from that retry's outputs. */
function withInputSources(plans: Retries["plans"], predecessors: Predecessors): Retries["plans"] {
  const sources = new Map([
    ...[...predecessors].map(([id, { record, definition }]) => [id, outputSourceOf(record, definition)] as const),
    ...[...plans.values()].map((plan) => [plan.id, outputSourceOf(plan, plan.definition)] as const),
  ]);
  const withSources = ({ definition, ...plan }: PlannedJob): PlannedJob => {
    const { inputs } = definition.spec;
    const inputSources = definition.inputSources?.map((source, at) => sources.get(inputs?.[at]?.job ?? "") ?? source);
    return { ...plan, definition: { ...definition, inputSources } };
  };
  return new Map([...plans].map(([old, plan]) => [old, withSources(plan)]));
}

function* makeRetries(deps: RetryDeps, actor: Actor, finalPlans: () => Retries): Steps<StoredJob[]> {
  const { plans, predecessors } = finalPlans();
  const admitted = yield* mapInSteps(plans, ([old, plan]) => {
    checkVolumes(deps, old, plan);
    return readmit(deps, actor, old, plan);
  });
  yield* deps.jobs.userLimits.checkRoomFor(admitted);
  for (const [{ record }, { id, volumesOf, cluster = "" }] of plans) {
    const { name, attempt, state } = record;
    deps.jobs.amend(record, { retriedBy: id });
    deps.committer.record({ kind: "Job", name, job: record.id, attempt, event: "Retried", state, message: `as ${id}` });
    if (volumesOf !== undefined) deps.cleanups.cancel(cluster, volumesOf);
  }
  const titles = admitted.map(({ id }) => `Job/${id}`);
  deps.audit.record(actor, titles, `from Job/${admitted[0]?.retryOf}`);
  return yield* createJobs(deps.jobs, admitted, predecessors);
}

/** Admits the job again, since a Link, a dataset or a channel may have been deleted, and a dataset may have moved. */
function readmit(deps: RetryDeps, actor: Actor, { record }: StoredJob, plan: PlannedJob): PlannedJob {
  const { definition } = plan;
  checkNotify(deps, actor, definition.spec, plan.owner);
  const manifest = manifestOf(plan, deps.jobs.workloads.wholeSpec({ record, definition }));
  const submitter = { ...actor, onOwnMachine: definition.fromOwnMachine };
  const { locations } = admitWithParties(deps.parties(), deps.catalog, manifest, { actor: submitter });
  return { ...plan, definition: { ...definition, locations } };
}

/** The job that a condition should now wait for: the one that it named, or its latest retry if that fell short. */
async function standInFor(
  deps: RetryDeps,
  dependency: Dependency,
  dependent: string,
  retried: ReadonlyMap<string, string>,
): Promise<StoredJob> {
  for (let id = dependency.job; ; ) {
    const job = await deps.lookup.byId(id);
    if (!job) throw new MusterError("UnknownDependency", `${dependent} waits for ${id}, which was deleted`);
    const { record } = job;
    if (retried.has(id) || record.retriedBy === undefined || isMet(dependency, record)) return job;
    id = record.retriedBy;
  }
}
