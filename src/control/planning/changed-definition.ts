// Puts a change, to a live job or to a retry, through the checks of a new submission. It changes nothing.

import { type Actor, isNamespace } from "../../auth/actor.ts";
import { checkAll, errorAt, passes } from "../../model/errors.ts";
import { CHANGEABLE_FIELDS, type ChangeableField } from "../../model/schemas/allowed.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { JobSpec, ValidJob } from "../../model/schemas/job.ts";
import type { ValidChange } from "../../model/schemas/job-change.ts";
import type { JobDefinition, JobRecord, StoredJob } from "../../store/records.ts";
import { checkMayDrive, checkMaySubmit, checkPriority } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import {
  admit,
  checkWarning,
  inItsQueue,
  judge,
  type PlannedJob,
  placed,
  type Queues,
  withLimits,
  withoutQueueDefaults,
  withQueueDefaults,
} from "../jobs/index.ts";
import type { PlanningDeps } from "../workloads/swarm/index.ts";
import { type Predecessors, resolveAfter } from "./after.ts";
import { changedSpec } from "./changed-spec.ts";
import { withWaits } from "./inputs.ts";

export interface ChangeDeps extends PlanningDeps {
  readonly queues: Queues;
}

export interface ChangeRequest {
  readonly actor: Actor;
  readonly change: ValidChange;
  /** The jobs that the change's `after` names. */
  readonly predecessors: Predecessors;
}

/** `plan` is the job that is to have the change, and `record` that of the job itself or of the one that it retries. */
export function changedDefinition(
  deps: ChangeDeps,
  { actor, change, predecessors }: ChangeRequest,
  record: JobRecord,
  plan: PlannedJob,
): JobDefinition {
  const { catalog } = deps.clusters;
  const old = plan.definition;
  refuseFixedFields(deps, { record, definition: old }, (field) => change[field] !== undefined);
  deps.queues.provide(catalog.wanted);
  // A job must not start on inputs that are still being made, whatever else it is to wait for.
  const forInputs = plan.awaiting.filter(({ job }) => old.spec.inputs?.some((input) => input.job === job));
  const after = change.after && withWaits(resolveAfter(deps.jobs, change.after, predecessors), forInputs);
  const queue = change.queue === undefined ? undefined : queueMeant(catalog, actor, plan, change.queue);
  const spec = changedSpec(old.spec, { ...change, queue, after });
  const isReprioritized = spec.priority !== old.spec.priority;
  let definition: JobDefinition = {
    ...old,
    spec,
    afterAsWritten: change.after ?? old.afterAsWritten,
    classRead: isReprioritized && old.classRead ? { ...old.classRead, gavePriority: undefined } : old.classRead,
  };
  if (spec.queue !== old.spec.queue) definition = moved(catalog, actor, record, { ...plan, definition });
  else checkInPlace(catalog, actor, old.spec, spec);
  if (queue !== undefined || spec.groups !== old.spec.groups || change.parallelism !== undefined) {
    checkMayDrive(catalog, actor, { record, definition });
    checkFits(deps, { ...plan, definition });
  }
  return definition;
}

/** Returns the fields that a job of this kind and shape can have changed at all. */
export function openFields(deps: ChangeDeps, job: StoredJob): ChangeableField[] {
  const isArray = job.definition.spec.gang === "none";
  return CHANGEABLE_FIELDS.filter(
    (field) =>
      (isArray || field !== "parallelism") && passes(() => refuseFixedFields(deps, job, (each) => each === field)),
  );
}

function refuseFixedFields(deps: ChangeDeps, job: StoredJob, isAsked: (field: keyof ValidChange) => boolean): void {
  const { record, definition } = job;
  const refuse = (fields: readonly (keyof ValidChange)[], why: string, advice: string): void => {
    const field = fields.find(isAsked);
    if (field) throw errorAt("Unsupported", ["spec", field], `job ${record.name} ${why}; ${advice}`);
  };
  const sizes = ["resources", "gpuModels", "parallelism"] as const;
  const only = "only its priority and time limit can change";
  if (deps.jobs.workloads.of(job).widerGang) {
    refuse([...sizes, "queue", "after"], `runs at other parties too, so ${only}`, "cancel it, and submit it anew");
  }
  if (isNamespace({ user: record.owner })) {
    refuse([...sizes, "queue", "after"], `is declared by an object, so ${only}`, "delete that, and apply it again");
  }
  const { object } = definition.spec;
  if (object) refuse(sizes, `gets its size from its ${object.kind}`, "change that, and submit it anew");
}

/** Placement rules go by whose job it is, and not by who moves it. */
function queueMeant(catalog: Catalog, actor: Actor, plan: PlannedJob, asked: string): string {
  const { spec, person } = plan.definition;
  const manifest = manifestOf(plan, { ...spec, queue: asked });
  if (inItsQueue(catalog, manifest).spec.queue === spec.queue) return spec.queue;
  const owner = actor.user === plan.owner ? actor : { ...actor, user: plan.owner, groups: person?.groups };
  const { queue } = inItsQueue(catalog, placed(catalog, manifest, owner)).spec;
  if (queue !== spec.queue) return queue;
  const message = `the placement rules keep job ${plan.name} in queue ${queue}; see: muster describe queue default`;
  throw errorAt("QueuePolicy", ["spec", "queue"], message);
}

/** What stays as it is need not pass again, or a priority that an admin gave would keep the owner from any change. */
function checkInPlace(catalog: Catalog, actor: Actor, old: JobSpec, spec: JobSpec): void {
  checkAll(
    () => checkMaySubmit(catalog, actor, spec.queue),
    () => spec.priority > old.priority && checkPriority(catalog, actor, spec),
    () => spec.timeLimit !== old.timeLimit && checkWarning(withLimits(catalog, { ...spec, gracePeriod: undefined })),
  );
}

function moved(catalog: Catalog, actor: Actor, record: JobRecord, plan: PlannedJob): JobDefinition {
  const { name, definition, cluster, volumesOf } = plan;
  const { spec, fromOwnMachine } = definition;
  // A grace period that the old queue filled in is the new one's to fill in.
  const usual = withLimits(catalog, { ...spec, queue: record.queue, timeLimit: undefined, gracePeriod: undefined });
  const gracePeriod = spec.gracePeriod === usual.gracePeriod ? undefined : spec.gracePeriod;
  // So are its defaults. Where the new queue has none, the job keeps what it was given, since it may depend on that.
  const written = withoutQueueDefaults(definition);
  const { spec: filled, fromQueue } = withQueueDefaults(catalog, written.spec, written.given);
  const admitted = admit(catalog, manifestOf(plan, { ...filled, gracePeriod }), {
    ...actor,
    onOwnMachine: fromOwnMachine,
  });
  const result = { ...definition, spec: admitted.spec, fromQueue, namespace: admitted.namespace };
  const refuse = (why: string): Error => {
    const advice = plan.retryOf ? "use retry --from-scratch" : "cancel it, and use retry --queue";
    return errorAt("Conflict", ["spec", "queue"], `job ${name} ${why}; to run it in queue ${spec.queue}, ${advice}`);
  };
  const usable = catalog.clustersFor(result);
  if (usable.length === 0) {
    throw errorAt("QueuePolicy", ["spec", "queue"], `queue ${spec.queue} has no cluster that ${plan.owner} may use`);
  }
  if (cluster !== undefined && !usable.includes(cluster))
    throw refuse(`is tied to ${cluster}, which that queue may not use`);
  const hasLeftThings = volumesOf !== undefined || (!plan.retryOf && record.clustersUsed.length > 0);
  if (hasLeftThings && result.namespace !== definition.namespace) throw refuse("has run in another namespace");
  return result;
}

function checkFits(deps: ChangeDeps, plan: PlannedJob): void {
  const verdict = deps.queues.tryWith(deps.clusters.catalog.wanted, () => judge(deps, deps.jobs.draft(plan)));
  if (verdict.type === "never") throw errorAt("Conflict", ["spec"], `with this change, ${verdict.message}`);
}

export function manifestOf({ name, definition }: Pick<PlannedJob, "name" | "definition">, spec: JobSpec): ValidJob {
  const { labels, annotations } = definition;
  return { apiVersion: API_VERSION, kind: "Job", metadata: { name, labels, annotations }, spec };
}
