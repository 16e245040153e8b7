// Brings the jobs of a backup into line with the tasks that a cluster really has. It starts nothing.

import { toResources } from "../../model/resources.ts";
import { isSweep } from "../../model/sweep/sweep.ts";
import type { Catalog, Cleanups, LiveCluster } from "../clusters/index.ts";
import { groupSpecOf, type Jobs, type LiveJob, type LiveTask, shapesOn, startOver, taskName } from "../jobs/index.ts";
import type { FoundTask, Survey } from "./survey.ts";
import { discard, RESTORED, renew } from "./unknown-ends.ts";
import { linkUnknownRetry, makeUnknownJob } from "./unknown-jobs.ts";

export type AdoptionDeps = { readonly jobs: Jobs; readonly catalog: Catalog; readonly cleanups: Cleanups };

/** Call this just before the cluster's reports are applied, which then start and end the tasks as usual. */
export function adopt({ jobs, catalog, cleanups }: AdoptionDeps, cluster: LiveCluster, survey: Survey): void {
  for (const [id, tasks] of survey.found) {
    const job = jobs.get(id) ?? makeUnknownJob(jobs, catalog, cluster.name, id, tasks);
    // A job cannot be on two clusters. The tasks that were found first are adopted, and the rest are strays.
    const isElsewhere = job?.record.restored === "moved on" && job.record.cluster !== cluster.name;
    if (job?.record.restored && !isElsewhere) adoptTasks(cluster, job, tasks, survey);
  }
  for (const job of jobs.on(cluster.name)) {
    if (job.record.restored) accountForTasks(cluster, job, survey);
  }
  for (const [id, before] of survey.retried) {
    const job = jobs.get(id);
    if (job) linkUnknownRetry(jobs, cleanups, job, before);
  }
}

function adoptTasks(cluster: LiveCluster, job: LiveJob, all: readonly FoundTask[], survey: Survey): void {
  const { record } = job;
  const { makesOwnTasks } = job.workload;
  const isRunning = ({ allocation, record: { id } }: LiveTask): boolean =>
    allocation !== undefined && survey.reported.has(id) && !survey.ended.has(id);
  // A gang starts over only once all of its tasks have ended, so one that is on record and still runs shows it has not.
  const goesOn = job.isArray || (restartsTasksAlone(job) && [...job.tasks].some(isRunning));
  const tasks = makesOwnTasks ? all.filter(({ hasEnded }) => !hasEnded) : goesOn ? all : ofLastStart(job, all);
  if (tasks.length === 0) return;
  if (!goesOn && tasks.some((task) => isRankZero(job, task) || !job.mayGrow)) restartGang(cluster, job, tasks);
  if (record.cluster !== cluster.name) for (const task of [...job.tasks]) if (task.allocation) renew(task);
  job.update({ restored: "moved on", awaiting: [], notBeforeMs: undefined });
  job.settleOn(cluster.name);
  if (!makesOwnTasks) growTo(job, tasks);

  const byName = new Map([...job.tasks].map((task) => [taskName(task.record), task]));
  for (const found of tasks) {
    const { id, index, attempt } = found;
    const group = job.spec.groups.findIndex(({ name }) => name === found.group);
    const before = byName.get(`${found.group}-${index}`);
    if (group < 0 || attempt < (before?.record.attempt ?? 0)) continue;
    if (before && before.record.id !== id) discard(before);
    if (!before && !makesOwnTasks && !job.takeOutOfTurn(group, index)) continue;
    const retriesSpent = before?.record.retriesSpent ?? 0;
    const task =
      before?.record.id === id ? before : job.makeTask(group, { index, attempt, state: "Scheduling", retriesSpent });
    place(cluster, task, found);
  }
}

/** Picks the tasks of a gang's latest attempt, since earlier ones may have left pods behind. */
function ofLastStart(job: LiveJob, tasks: readonly FoundTask[]): readonly FoundTask[] {
  const first = job.mayGrow ? tasks.filter((task) => isRankZero(job, task)) : tasks;
  const latest = first.reduce((most, task) => Math.max(most, task.attempt), 0);
  const running = restartsTasksAlone(job) ? tasks.filter(({ hasEnded }) => !hasEnded) : [];
  const attempt = running.reduce((least, task) => Math.min(least, task.attempt), latest);
  return tasks.filter((task) => task.attempt >= attempt);
}

/** Whether any task of the gang, even rank 0, may be at a later attempt than the rest. */
function restartsTasksAlone({ spec }: LiveJob): boolean {
  return spec.groups.some(({ policies }) =>
    policies?.some(({ action, timeout }) => action === "restartTask" || timeout),
  );
}

function isRankZero(job: LiveJob, { group, index }: FoundTask): boolean {
  return index === 0 && group === job.spec.groups[0]?.name;
}

/** The gang has started since the backup, so what is on record of its tasks is of an earlier attempt. */
function restartGang(cluster: LiveCluster, job: LiveJob, tasks: readonly FoundTask[]): void {
  const attempt = tasks.reduce((least, task) => Math.min(least, task.attempt), Infinity);
  if (attempt > job.record.attempt) {
    for (const task of [...job.tasks]) discard(task);
    startOver(job, attempt);
  }
  const told = tasks.find(({ rendezvous }) => rendezvous)?.rendezvous;
  job.update({ rendezvous: job.record.rendezvous ?? told ?? cluster.executor?.rendezvous?.(groupSpecOf(job, 0)) });
}

/** A task past the end of its group shows that the job has been scaled up. */
function growTo(job: LiveJob, tasks: readonly FoundTask[]): void {
  // These cannot be scaled, and their indexes need not start at 0.
  if (job.spec.indexes !== undefined || isSweep(job.spec)) return;
  const groups = job.spec.groups.map((group) => {
    const replicas = (tasks.findLast((task) => task.group === group.name)?.index ?? 0) + 1;
    return replicas > group.replicas ? { ...group, replicas } : group;
  });
  if (groups.every((group, at) => group === job.spec.groups[at])) return;
  job.revise({ ...job.definition, spec: { ...job.spec, groups } });
}

function place(cluster: LiveCluster, task: LiveTask, { node, gpus }: FoundTask): void {
  const { job, record, group } = task;
  const shape = shapesOn(job, cluster)[group];
  if (!shape) throw new Error(`${job.id} has no group ${group}`);
  if (record.state === "Pending") task.transition("Submit");
  const held = shape === job.shapes[group] ? undefined : toResources(shape.resources);
  task.update({ cluster: cluster.name, gpus, held });
  task.transition("Allocated", { reason: RESTORED, message: `found on ${node} after a restore` });
  task.chargeOn(node, shape);
}

/** A task that has a node is either on its cluster, and so was started, or has ended in an unknown way. */
function accountForTasks(cluster: LiveCluster, job: LiveJob, { reported, stopped }: Survey): void {
  const { makesOwnTasks } = job.workload;
  for (const task of [...job.tasks].filter(({ allocation }) => allocation)) {
    if (!reported.has(task.record.id)) {
      job.update({ restored: "moved on" });
      renew(task);
    } else if (task.state === "Allocated") {
      task.markBound();
    }
    // The stopped task's job may have been cancelled, so its end counts as neither a success nor a reason to retry.
    if (stopped.has(task.record.id) && task.state === "Bound") {
      job.update({ restored: "moved on" });
      if (!makesOwnTasks) task.stop("Suspended", "it was told to stop after the backup");
    }
  }
  if (makesOwnTasks) return;
  const { startedAtMs = job.nowMs, acceptedAtMs = job.nowMs } = job.record;
  if (job.isPlaced) job.update({ startedAtMs, acceptedAtMs });
  if (job.state === "Recovering") job.update({ recoverTo: "Running" });
  else if (job.isPlaced && job.accepts("Adopt"))
    job.transition("Adopt", { reason: "Started", message: `running on ${cluster.name}` });
}
