// Keeps a task in step with a pod that something else made. The cluster is the record, and the task follows it.
import type { ObservedPod } from "../../../executors/pods.ts";
import { toResources } from "../../../model/resources.ts";
import { backOff } from "../../jobs/backoff.ts";
import type { LiveTask } from "../../jobs/live-job.ts";
import { dropTask, moveTask, releaseHold, saveTask } from "../../jobs/moves.ts";
import { chargedOn, noteStart, noteWaiting, setHold } from "../../jobs/progress.ts";
import { countEnded } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { failureOf, moveToFinal } from "../batch/retries.ts";
import { ObservedJob } from "./observed-job.ts";
import { countSucceeded, joinRun } from "./runs.ts";

export function updateTask(world: World, job: ObservedJob, task: LiveTask, pod: ObservedPod): void {
  const { record } = task;
  const { node, needs, startedAtMs, waiting, end, rawStatus } = pod;
  job.pods.set(task, pod);
  if (record.state === "Pending" && (!pod.obstacle || node !== undefined)) moveTask(world, task, "Submit");
  if (node !== undefined) {
    const shape = chargedOn(world, task, node, needs);
    record.held = undefined;
    if (task.hold?.node !== node || task.hold.shape !== shape) setHold(world, task, node, needs);
    // So that the model of its GPUs counts after a restart too, before the cluster has been read.
    if (shape !== needs) record.held = toResources(shape.resources);
    if (record.state === "Scheduling") moveTask(world, task, "Allocated", { message: `on ${node}` });
    markBound(world, task);
  }
  if (startedAtMs !== undefined) noteStart(world, task, startedAtMs);
  else if (waiting) noteWaiting(world, task, waiting);
  if (record.rawStatus === rawStatus) world.jobs.touch(job);
  else saveTask(world, task);
  record.rawStatus = rawStatus;
  if (job.source.key === pod.id) job.record.rawStatus = rawStatus;
  if (end) endPodTask(world, job, task, end);
}

export function endPodTask(world: World, job: ObservedJob, task: LiveTask, end: NonNullable<ObservedPod["end"]>): void {
  const { record } = task;
  record.exitCode = end.exitCode;
  moveToFinal(world, task, end);
  if (record.state === "Failed" || record.reason === "Requested") job.record.failure ??= failureOf(task);
  const pod = job.pods.get(task);
  if (pod && record.state === "Completed") countSucceeded(job, pod);
  dropTask(world, task, end.atMs);
  countEnded(task);
  job.pods.delete(task);
}

export function markBound(world: World, task: LiveTask): void {
  const { job, record } = task;
  if (record.state !== "Allocated") return;
  if (job instanceof ObservedJob) joinRun(job, job.pods.get(task));
  record.boundAtMs = world.clock.now();
  moveTask(world, task, "Bound");
}

/** The pod is not bound, so its room goes to others. With a cause, its job backs off. */
export function markUnbound(world: World, task: LiveTask, cause?: string): void {
  if (task.record.state !== "Allocated") return;
  const { job, record } = task;
  releaseHold(world, task);
  record.node = undefined;
  moveTask(world, task, "ReleaseAllocation", { message: cause });
  if (cause !== undefined && job.record.notBeforeMs === undefined)
    Object.assign(job.record, backOff(world, job, cause));
}
