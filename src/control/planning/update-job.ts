import type { Actor } from "../../auth/actor.ts";
import { errorAt, MusterError } from "../../model/errors.ts";
import { isEndingState, jobLifecycle } from "../../model/lifecycles/job.ts";
import { snapshotOf } from "../../model/schemas/files.ts";
import type { Group, JobSpec, ValidJob } from "../../model/schemas/job.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { JobDefinition, JobRecord, StoredJob } from "../../store/records.ts";
import { checkMayDrive, checkPriority, programFor } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import {
  checkWarning,
  detachRows,
  dropKeptLimits,
  inItsQueue,
  judge,
  type LiveJob,
  type PlannedChange,
  placed,
  releaseHold,
  withLimits,
  withoutQueueDefaults,
} from "../jobs/index.ts";
import type { PlanningDeps } from "../workloads/swarm/index.ts";

/** Checks what `apply` would do to a job that exists. Returns the change, unless nothing would change. */
export function planJobUpdate(
  deps: PlanningDeps,
  catalog: Catalog,
  actor: Actor,
  job: StoredJob,
  manifest: ValidJob,
  advice = "use submit",
): PlannedChange {
  const { workloads } = deps.jobs;
  const workload = workloads.of(job);
  workload.refuse?.(job, "changed");
  const planOwn = (own: ValidJob): PlannedChange => planOwnUpdate(deps, catalog, actor, job, own, advice);
  const whole = withHiddenValues(workloads.wholeSpec(job), { ...manifest, spec: detachRows(manifest.spec).spec });
  return workload.planUpdate ? workload.planUpdate(job, whole, planOwn) : planOwn(whole);
}

/** Whoever manages another user's job is shown it without its variables, and may send that back. */
function withHiddenValues({ groups: stored }: JobSpec, manifest: ValidJob): ValidJob {
  const groups = manifest.spec.groups.map((group, at) => {
    const same = stored[at] && { ...stored[at], replicas: group.replicas };
    return same && digestOf(programFor("manager", same)) === digestOf(group) ? same : group;
  });
  return { ...manifest, spec: { ...manifest.spec, groups } };
}

/** Plans the update of the groups that run at this party. */
function planOwnUpdate(
  deps: PlanningDeps,
  catalog: Catalog,
  actor: Actor,
  stored: StoredJob,
  written: ValidJob,
  advice: string,
): PlannedChange {
  const { jobs } = deps;
  const submitted = jobs.workloads.of(stored).asSubmitted?.(stored);
  const { record } = stored;
  const definition = submitted ?? stored.definition;
  const refuse = (field: string[], why: string): Error => refusal(record, field, why, advice);
  const named = inItsQueue(catalog, written);
  const manifest = named.spec.queue === record.queue ? named : inItsQueue(catalog, placed(catalog, written, actor));
  const old = definition.spec;
  if (snapshotOf(old) !== snapshotOf(manifest.spec)) throw refuse(["files"], "was submitted with other files");
  if (!isSameJob(definition, manifest)) {
    throw refuse([], "exists, and apply changes only its priority, preemptOwn, time limit and replicas");
  }
  const { preemptOwn, timeLimit = old.timeLimit } = manifest.spec;
  const groups = old.groups.map((group, at) => ({ ...group, replicas: manifest.spec.groups[at]?.replicas ?? 0 }));
  // A manifest that leaves the priority to a class does not undo what the class gave.
  const isFromClass = manifest.spec.priority === 0 && definition.classRead?.gavePriority;
  const priority = isFromClass ? old.priority : manifest.spec.priority;
  const resized = groups.filter(({ replicas }, at) => replicas !== old.groups[at]?.replicas);
  const isResized = resized.length > 0;
  const isAsUrgent = priority === old.priority && preemptOwn === old.preemptOwn;
  // "held: true" only says how a job begins, or applying its file again would undo a release.
  const isReleased = manifest.spec.held === false && record.heldBy !== undefined && !isEndingState(record.state);
  if (isAsUrgent && timeLimit === old.timeLimit && !isResized && !isReleased) return undefined;

  const job = jobs.get(record.id);
  if (!job || jobLifecycle.isFinal(job.state)) throw refuse([], `is ${record.state}, and can no longer change`);
  if (submitted) throw refuse([], "has had its object made, and can no longer change");
  const spec: JobSpec = { ...old, priority, preemptOwn, groups, timeLimit };
  if (priority > old.priority) checkPriority(catalog, actor, spec);
  const grows = groups.some(({ replicas }, at) => replicas > (old.groups[at]?.replicas ?? 0));
  if (grows || isReleased) checkMayDrive(catalog, actor, job);
  if (timeLimit !== old.timeLimit) checkWarning(withLimits(catalog, { ...spec, gracePeriod: undefined }));
  if (isResized) {
    checkResizable(job, resized, advice);
    const verdict = judge(deps, jobs.draft({ ...record, definition: { ...definition, spec } }, record));
    if (verdict.type === "never") throw errorAt("Conflict", ["spec", "groups"], verdict.message);
  }
  return () => {
    if (timeLimit !== old.timeLimit) dropKeptLimits(job);
    job.revise({ ...definition, spec });
    job.recordEvent("Updated");
    if (isResized) job.workload.resized?.(job);
    if (isReleased) releaseHold(job, actor.user);
  };
}

/** Throws unless these groups of a live job can change their size. */
export function checkResizable(job: LiveJob, groups: readonly Group[], advice = "use submit"): void {
  const { record, definition } = job;
  const refuse = (why: string): Error => refusal(record, ["groups"], why, advice);
  const isRigid = groups.some(({ minReplicas }) => minReplicas === undefined);
  if (isRigid && (record.lastAttempt > 0 || definition.succeeded || definition.cancelled)) {
    throw refuse("has started, so its size is fixed; only a group with minReplicas can be resized");
  }
  if (isEndingState(job.state)) throw refuse(`is ${job.state}, and can no longer change`);
  if (job.isWindingDown) throw refuse("is ending, since one of its tasks has succeeded");
  if (job.state === "Recovering")
    throw new MusterError("Conflict", `job ${record.name} cannot be resized just now: ${record.message}`);
}

function refusal({ name }: JobRecord, field: string[], why: string, advice: string): Error {
  return errorAt("Conflict", ["spec", ...field], `job ${name} ${why}; to make a new job, ${advice}`);
}

/** Whether job and manifest differ only in what may change. The manifest may be as written, or as `get` prints it. */
function isSameJob(definition: JobDefinition, { metadata, spec }: ValidJob): boolean {
  const { labels = {}, annotations = {}, spec: old, afterAsWritten, inputsAsWritten } = definition;
  const mutable = { priority: 0, preemptOwn: false, timeLimit: "", held: false };
  // A converted job that was stored with no class is still the job of its file.
  const fixed = ({ groups, gracePeriod = old.gracePeriod, priorityClass, ...rest }: JobSpec): string =>
    digestOf({
      ...rest,
      ...mutable,
      gracePeriod,
      priorityClass: old.priorityClass || priorityClass?.name ? priorityClass : undefined,
      groups: groups.map((group) => ({ ...group, replicas: 0 })),
    });
  const named = { after: afterAsWritten, inputs: inputsAsWritten ?? old.inputs };
  const forms = [old, withoutQueueDefaults(definition).spec].flatMap((each) => [each, { ...each, ...named }]);
  const given = fixed(spec);
  const isSameSpec = forms.some((each) => fixed(each) === given);
  return (
    isSameSpec && digestOf([labels, annotations]) === digestOf([metadata.labels ?? {}, metadata.annotations ?? {}])
  );
}
