// Brings the jobs of a backup into line with the tasks that a cluster really has. It starts nothing.
import { toResources } from "../../model/resources.ts";
import { shapesOn } from "../jobs/demand.ts";
import { groupSpecOf } from "../jobs/launch.ts";
import { type LiveJob, type LiveTask, taskName } from "../jobs/live-job.ts";
import { accepts, makeTask, moveJob, moveTask } from "../jobs/moves.ts";
import { setHold } from "../jobs/progress.ts";
import { stopTask } from "../jobs/stopping.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import { jobsOn } from "../loop/observations.ts";
import { discard, RESTORED, renew } from "../workloads/batch/restored.ts";
import { startOver } from "../workloads/batch/starting.ts";
import type { World } from "../world.ts";
import type { FoundTask, Survey } from "./survey.ts";
import { linkUnknownRetry, makeUnknownJob } from "./unknown-jobs.ts";

/** To be called just before the cluster's reports are applied, which then start and end the tasks as usual. */
export function adopt(world: World, link: ClusterLink, survey: Survey): void {
  for (const [id, tasks] of survey.found) {
    const job = world.jobs.get(id) ?? makeUnknownJob(world, link.name, id, tasks);
    // It cannot be on two clusters. What was found first stands, and the rest are strays.
    const isElsewhere = job?.record.restored === "moved on" && job.record.cluster !== link.name;
    if (job?.record.restored && !isElsewhere) adoptTasks(world, link, job, tasks);
  }
  for (const job of jobsOn(world, link.name)) {
    if (job.record.restored) accountForTasks(world, link, job, survey);
  }
  for (const [id, before] of survey.retried) {
    const job = world.jobs.get(id);
    if (job) linkUnknownRetry(world, job, before);
  }
}

function adoptTasks(world: World, link: ClusterLink, job: LiveJob, all: readonly FoundTask[]): void {
  const { record, definition } = job;
  const tasks = definition.swarm ? all.filter(({ hasEnded }) => !hasEnded) : ofLastStart(job, all);
  if (tasks.length === 0) return;
  if (!job.isArray && tasks.some((task) => isRankZero(job, task) || !job.mayGrow)) restartGang(world, link, job, tasks);
  if (record.cluster !== link.name) for (const task of [...job.tasks]) if (task.hold) renew(world, task);
  Object.assign(record, { restored: "moved on", cluster: link.name, awaiting: [], notBeforeMs: undefined });
  if (!record.clustersUsed.includes(link.name)) record.clustersUsed.push(link.name);
  if (!definition.swarm) makeRoomFor(world, job, tasks);

  const byName = new Map([...job.tasks].map((task) => [taskName(task.record), task]));
  for (const found of tasks) {
    const { id, index, attempt } = found;
    const group = job.spec.groups.findIndex(({ name }) => name === found.group);
    const before = byName.get(`${found.group}-${index}`);
    if (group < 0 || attempt < (before?.record.attempt ?? 0)) continue;
    if (before && before.record.id !== id) discard(world, before);
    if (!before && !definition.swarm && !job.takeOutOfTurn(group, index)) continue;
    const retriesSpent = before?.record.retriesSpent ?? 0;
    const task =
      before?.record.id === id
        ? before
        : makeTask(world, job, group, { index, attempt, state: "Scheduling", retriesSpent });
    place(world, link, task, found);
  }
}

/** A gang's earlier attempts may have left pods behind. */
function ofLastStart(job: LiveJob, tasks: readonly FoundTask[]): readonly FoundTask[] {
  if (job.isArray) return tasks;
  const first = job.mayGrow ? tasks.filter((task) => isRankZero(job, task)) : tasks;
  const attempt = first.reduce((most, task) => Math.max(most, task.attempt), 0);
  return tasks.filter((task) => task.attempt >= attempt);
}

function isRankZero(job: LiveJob, { group, index }: FoundTask): boolean {
  return index === 0 && group === job.spec.groups[0]?.name;
}

/** The gang has started since the backup, so what is on record of its tasks is of an earlier attempt. */
function restartGang(world: World, link: ClusterLink, job: LiveJob, tasks: readonly FoundTask[]): void {
  const attempt = tasks.reduce((least, task) => Math.min(least, task.attempt), Infinity);
  if (attempt > job.record.attempt) {
    for (const task of [...job.tasks]) discard(world, task);
    startOver(job, attempt);
  }
  const told = tasks.find(({ rendezvous }) => rendezvous)?.rendezvous;
  job.record.rendezvous ??= told ?? link.executor?.rendezvous?.(groupSpecOf(job, 0));
}

/** A task past the end of its group shows that the job has been scaled up. */
function makeRoomFor(world: World, job: LiveJob, tasks: readonly FoundTask[]): void {
  const groups = job.spec.groups.map((group) => {
    const replicas = (tasks.findLast((task) => task.group === group.name)?.index ?? 0) + 1;
    return replicas > group.replicas ? { ...group, replicas } : group;
  });
  if (groups.every((group, at) => group === job.spec.groups[at])) return;
  job.definition = { ...job.definition, spec: { ...job.spec, groups } };
  world.ledger.changes.definitions.set(job.id, job.definition);
}

function place(world: World, link: ClusterLink, task: LiveTask, { node, gpus }: FoundTask): void {
  const { job, record, group } = task;
  const shape = shapesOn(world, job, link.name)[group];
  if (!shape) throw new Error(`${job.id} has no group ${group}`);
  if (record.state === "Pending") moveTask(world, task, "Submit");
  const held = shape === job.shapes[group] ? undefined : toResources(shape.resources);
  Object.assign(record, { cluster: link.name, gpus, held });
  moveTask(world, task, "Allocated", { reason: RESTORED, message: `found on ${node} after a restore` });
  setHold(world, task, node, shape);
}

/** A task that has a node is either on its cluster, and so was started, or has met an end that nobody can tell. */
function accountForTasks(world: World, link: ClusterLink, job: LiveJob, { reported, stopped }: Survey): void {
  const { record } = job;
  for (const task of [...job.tasks].filter(({ hold }) => hold)) {
    if (!reported.has(task.record.id)) {
      record.restored = "moved on";
      renew(world, task);
    } else if (task.record.state === "Allocated") {
      task.record.boundAtMs = world.clock.now();
      moveTask(world, task, "Bound");
    }
    // Its job may have been cancelled, so its end must count as neither a success nor a reason to try again.
    if (stopped.has(task.record.id) && task.record.state === "Bound") {
      record.restored = "moved on";
      if (!job.definition.swarm) stopTask(world, task, "Suspended", "it was told to stop after the backup");
    }
  }
  world.jobs.save(job);
  if (job.definition.swarm) return;
  const isRunning = [...job.tasks].some(({ hold }) => hold);
  if (isRunning) record.startedAtMs ??= world.clock.now();
  if (job.state === "Recovering") record.recoverTo = "Running";
  else if (isRunning && accepts(job, "Adopt"))
    moveJob(world, job, "Adopt", { reason: "Started", message: `running on ${link.name}` });
  if (isRunning) record.acceptedAtMs ??= world.clock.now();
}
