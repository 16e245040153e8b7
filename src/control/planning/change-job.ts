// `update`: changes what has yet to start of a live job. Tasks that have a node keep what they were given.

import type { Actor } from "../../auth/actor.ts";
import { MusterError, passes } from "../../model/errors.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { ChangeableField } from "../../model/schemas/allowed.ts";
import type { Dependency, JobSpec } from "../../model/schemas/job.ts";
import { list } from "../../model/wording.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive, checkMaySubmit } from "../access/index.ts";
import { footprintOfJob, keepResources, keepTimeLimit, type LiveJob, queued, type ScaleUp } from "../jobs/index.ts";
import { beginWaiting, cycleError, endedAmong, findCycle, type Predecessors } from "./after.ts";
import {
  type ChangeDeps,
  type ChangeRequest,
  changedDefinition,
  manifestOf,
  openFields,
} from "./changed-definition.ts";
import { planJobUpdate } from "./update-job.ts";

const CHANGEABLE = {
  timeLimit: "time limit",
  priority: "priority",
  queue: "queue",
  groups: "resources",
  parallelism: "parallelism",
  after: "dependencies",
} as const;

type Field = keyof typeof CHANGEABLE;

export function changeJob(deps: ChangeDeps & { scaleUp: ScaleUp }, stored: StoredJob, request: ChangeRequest): void {
  const { jobs, clusters, scheduler, scaleUp, queues } = deps;
  const job = requireChangeable(deps, stored);
  const { id, name, owner, awaiting, volumesOf, cluster, queue: oldQueue } = job.record;
  // A suspended job chooses its cluster anew, unless its volumes are on one.
  const tiedTo = job.state === "Suspended" && !job.isAnchored ? undefined : cluster;
  const plan = { id, name, owner, awaiting, volumesOf, cluster: tiedTo, definition: job.definition };
  const definition = changedDefinition(deps, request, job.record, plan);
  const { spec } = definition;
  if (job.workload.planUpdate) {
    // Other parties must approve the change, which is arranged as for `apply`.
    const whole = manifestOf(plan, { ...spec, groups: jobs.workloads.wholeSpec(job).groups });
    return planJobUpdate(deps, clusters.catalog, request.actor, job, whole)?.();
  }
  const differs = (field: Field): boolean => digestOf([spec[field]]) !== digestOf([job.spec[field]]);
  // A new queue's defaults may change the groups too, and that is no change of their resources.
  const isAsked = (field: Field): boolean =>
    field !== "groups" || !!(request.change.resources ?? request.change.gpuModels);
  const changed = (Object.keys(CHANGEABLE) as Field[]).filter((field) => isAsked(field) && differs(field));
  if (changed.length === 0) return;
  checkNotTooLate(job, changed);
  if (changed.includes("after")) refuseCycle(deps, job, spec);
  const growth = footprintOfJob({ definition }) - footprintOfJob({ definition: job.definition });
  if (changed.includes("after")) jobs.userLimits.checkRoom([{ owner, jobs: 0, bytes: growth }]);

  if (changed.includes("groups")) keepResources(job);
  if (changed.includes("timeLimit")) keepTimeLimit(job);
  if (changed.includes("groups") || changed.includes("queue")) {
    scaleUp.end(job);
    scheduler.withdraw(id);
  }
  job.revise(definition);
  jobs.setFootprint(job, Math.max((job.record.footprint ?? 0) + growth, 0));
  const message = `${request.actor.user} changed its ${list(changed.map((field) => CHANGEABLE[field]))}`;
  job.recordEvent("Updated", { message });
  if (changed.includes("queue")) {
    jobs.moveTo(job, spec.queue);
    if (job.record.reason === "Queued") job.update(queued(job));
    queues.provide(clusters.catalog.wanted);
    queues.removeDrained(oldQueue);
  }
  if (changed.includes("after")) waitAnew(deps, job, spec.after ?? [], request.predecessors);
}

/** Returns the fields of a change that the job would take just now, given fitting values. */
export function changeableFields(deps: ChangeDeps, actor: Actor, stored: StoredJob): ChangeableField[] {
  const { catalog } = deps.clusters;
  const check = (field: ChangeableField): void => {
    const job = requireChangeable(deps, stored);
    if (field === "timeLimit") job.workload.refuse?.(job, "given another time limit");
    if (!job.workload.planUpdate) checkNotTooLate(job, [field === "resources" ? "groups" : field]);
    if (field !== "queue") checkMaySubmit(catalog, actor, job.record.queue);
    if (field === "resources" || field === "parallelism") checkMayDrive(catalog, actor, job);
  };
  return openFields(deps, stored).filter((field) => passes(() => check(field)));
}

function requireChangeable({ jobs }: ChangeDeps, stored: StoredJob): LiveJob {
  const { id, name, state } = stored.record;
  const workload = jobs.workloads.of(stored);
  workload.refuse?.(stored, "changed");
  const job = jobs.get(id);
  if (!job || isEndingState(state)) {
    const advice = state === "Completed" ? "to run it again, use submit" : `muster retry ${id} takes the same changes`;
    throw new MusterError("Conflict", `job ${name} is ${state}, and can no longer change; ${advice}`);
  }
  if (!workload.asSubmitted) return job;
  throw new MusterError("Conflict", `job ${name} has had its object made, and can no longer change`);
}

function checkNotTooLate(job: LiveJob, changed: readonly Field[]): void {
  const { id, name, lastAttempt, restored } = job.record;
  const refuse = (why: string, advice: string): Error => new MusterError("Conflict", `job ${name} ${why}; ${advice}`);
  const restart = `suspend it, which stops them, and resume it after the update: muster suspend ${id}`;
  if (restored) throw refuse("may have run since the backup that was restored", `first: muster resume ${id}`);
  if (changed.includes("queue") && job.isPlaced) {
    const gently = job.isArray ? "hold it until they have ended, or " : "";
    throw refuse(`has tasks that run in queue ${job.record.queue}`, gently + restart);
  }
  if (changed.includes("groups") && job.isPlaced && !job.isArray) {
    throw refuse("has tasks that run, and keep their resources", restart);
  }
  if (changed.includes("after") && (lastAttempt > 0 || !(job.accepts("Await") || job.accepts("Skip")))) {
    throw refuse("has started, and waits for no job any more", `to start no more of its tasks: muster hold ${id}`);
  }
}

function refuseCycle({ jobs }: ChangeDeps, job: LiveJob, { after = [] }: JobSpec): void {
  const cycle = findCycle([{ ...job.record, awaiting: after }], (id) => jobs.get(id)?.record);
  if (cycle) throw cycleError(cycle);
}

/** The job leaves its queue, and is judged and accepted again once the new conditions are met. */
function waitAnew({ jobs }: ChangeDeps, job: LiveJob, after: readonly Dependency[], predecessors: Predecessors): void {
  if (job.accepts("Await")) job.transition("Await");
  job.update({ acceptedAtMs: undefined, loose: undefined });
  beginWaiting(jobs, after, endedAmong(predecessors), (unended) => {
    jobs.setAwaiting(job, unended);
    return job;
  });
}
