// From room to running: a gang is prepared as a whole first, and any other task goes straight to its node.

import type { Preparation } from "../../../executors/contract.ts";
import { toResources } from "../../../model/resources.ts";
import type { Grant, Hold, Reason } from "../../../scheduler/types.ts";
import { backOff } from "../../jobs/backoff.ts";
import { groupSpecOf } from "../../jobs/launch.ts";
import type { LiveJob, LiveTask } from "../../jobs/live-job.ts";
import { giveHold, makeTask, moveJob, moveTask, releaseHold } from "../../jobs/moves.ts";
import type { World } from "../../world.ts";
import { giveUp, hold as holdRoom } from "../joint/part.ts";
import { endTask } from "./retries.ts";

/** All of one job's grants from one pass. */
export function useGrants(world: World, job: LiveJob, grants: readonly Grant[]): void {
  // Tasks that have been tried before go first. Taken from the end, so the lowest index is last.
  const waiting = job.spec.groups.map((): LiveTask[] => []);
  for (const task of job.tasks) if (task.record.state === "Scheduling") waiting[task.group]?.unshift(task);
  for (const { cluster, holds } of grants) {
    job.record.cluster = cluster;
    if (!job.record.clustersUsed.includes(cluster)) job.record.clustersUsed.push(cluster);
    const tasks = holds.map((hold) =>
      allocate(world, waiting[hold.group]?.pop() ?? firstAttempt(world, job, hold), hold),
    );
    if (job.state === "Running") for (const task of tasks) bind(world, task);
    else if (job.state === "Accepted") begin(world, job, cluster);
  }
}

/** The tasks that must be ready before any starts. An elastic gang's others are not worth its waiting. */
export function tasksToPrepare(job: LiveJob): LiveTask[] {
  if (job.isArray) return [];
  return [...job.tasks].filter(
    ({ record, group }) => record.state === "Allocated" && record.index < job.minimum(group),
  );
}

export function finishPreparing(world: World, job: LiveJob, preparation: Preparation): void {
  if (preparation.type === "ready") {
    job.record.rendezvous = preparation.rendezvous ?? job.record.rendezvous;
    if (job.record.part) holdRoom(world, job);
    else run(world, job);
    return;
  }
  const { taskId, message, exitCode } = preparation;
  const tasks = tasksToPrepare(job);
  const task = tasks.find(({ record }) => record.id === taskId) ?? tasks[0];
  if (task) endTask(world, task, { reason: "Refused", message, exitCode }, world.clock.now());
}

/** Preparing failed, so the room goes to others. With a cause, the job backs off. */
export function giveRoomBack(world: World, job: LiveJob, cause?: string): void {
  for (const task of job.tasks) {
    if (task.record.state !== "Allocated") continue;
    releaseHold(world, task);
    Object.assign(task.record, { cluster: undefined, node: undefined, gpus: undefined });
    moveTask(world, task, "ReleaseAllocation");
  }
  const why =
    cause === undefined
      ? { reason: "Resized", message: "admission changed what its pods need" }
      : backOff(world, job, cause);
  job.record.rendezvous = undefined;
  if (!job.isAnchored) job.record.cluster = undefined;
  moveJob(world, job, "ReleaseAllocation", why);
}

/** Begins a new attempt of a gang, none of whose tasks is left. */
export function startOver({ record }: LiveJob, attempt: number): void {
  record.attempt = attempt;
  record.made = record.made.map(() => 0);
  record.completed = record.completed.map(() => 0);
  record.ended = {};
  record.failure = record.rendezvous = record.attemptStartedAtMs = record.loose = record.outOfTurn = undefined;
}

function firstAttempt(world: World, job: LiveJob, { group }: Hold): LiveTask {
  // It has been Scheduling all along, as part of a count.
  const { attempt: ofJob, regrowAttempt = 0, attemptFloor = 0 } = job.record;
  const attempt = Math.max(ofJob, regrowAttempt, attemptFloor);
  return makeTask(world, job, group, { index: job.takeIndex(group), attempt, state: "Scheduling", retriesSpent: 0 });
}

export function allocate(world: World, task: LiveTask, hold: Hold): LiveTask {
  const { cluster, node, gpus, shape } = hold;
  giveHold(world, task, hold);
  const held = shape === task.job.shapes[task.group] ? undefined : toResources(shape.resources);
  Object.assign(task.record, { cluster, node, held, gpus: gpus.length > 0 ? gpus : undefined });
  moveTask(world, task, "Allocated", { message: `on ${node}` });
  return task;
}

function begin(world: World, job: LiveJob, cluster: string): void {
  const executor = world.clusters.link(cluster)?.executor;
  if (!job.isArray) job.record.rendezvous = executor?.rendezvous?.(groupSpecOf(job, 0));
  const needsPreparing = !job.isArray && executor?.prepare !== undefined;
  if (!needsPreparing && !job.record.part) return run(world, job);
  moveJob(world, job, "TryReserve", { reason: "Preparing", message: `its tasks are being prepared on ${cluster}` });
  // Two parts may have been granted room in one pass, with one use of a grant left between them.
  const obstacle = job.definition.part && world.parties?.claimInputs(job);
  if (obstacle) giveUp(world, job, obstacle.reason);
  else if (needsPreparing) world.clusters.prepare(job);
  else holdRoom(world, job);
}

export function run(world: World, job: LiveJob, why?: Reason): void {
  const { record } = job;
  record.startedAtMs ??= world.clock.now();
  moveJob(world, job, "Run", why ?? { reason: "Started", message: `running on ${record.cluster}` });
  for (const task of job.tasks) if (task.record.state === "Allocated") bind(world, task);
}

export function bind(world: World, task: LiveTask): void {
  task.record.boundAtMs = world.clock.now();
  moveTask(world, task, "Bound");
  world.clusters.dispatch(task);
}
