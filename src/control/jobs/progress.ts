// What is learnt about a task between its binding and its end.

import type { Needs } from "../../model/needs.ts";
import { toAmounts } from "../../model/resources.ts";
import { withModels } from "../../scheduler/nodes/gpus.ts";
import type { World } from "../world.ts";
import type { LiveTask } from "./live-job.ts";
import { giveHold, releaseHold, saveTask } from "./moves.ts";
import { termsOf } from "./terms.ts";

/** Nothing waits for this news, so it may share a later turn. */
const UNHURRIED_MS = 100;

export function noteStart(world: World, task: LiveTask, atMs: number): void {
  const { record, job } = task;
  if (record.startedAtMs !== undefined) return;
  record.startedAtMs = atMs;
  record.stuckSinceMs = undefined;
  job.record.attemptStartedAtMs ??= atMs;
  if (record.state === "Bound") record.reason = record.message = undefined;
  saveTask(world, task, UNHURRIED_MS);
}

export function noteWaiting(
  world: World,
  task: LiveTask,
  { reason, message, stuck }: { reason: string; message: string; stuck: boolean },
): void {
  const { record } = task;
  // A kubelet goes back and forth between pulling and failing to, so only a start clears being stuck.
  if (record.state !== "Bound" || record.startedAtMs !== undefined || (!stuck && record.stuckSinceMs)) return;
  if (stuck) record.stuckSinceMs ??= world.clock.now();
  record.reason = reason;
  record.message = message;
  saveTask(world, task, UNHURRIED_MS);
}

/** The needs with the models of the GPUs that the task has there. Until the node is known, they stay as they are. */
export function chargedOn(world: World, { record }: LiveTask, node: string, needs: Needs): Needs {
  const spec = world.clusters.link(record.cluster ?? "")?.nodes.known.get(node)?.spec;
  return withModels(needs, spec?.gpus ?? [], record.gpus ?? []);
}

/** Counts the room that the task really takes, whether or not that fits. */
export function setHold(world: World, task: LiveTask, node: string, needs: Needs): void {
  const { job, record, group } = task;
  const { cluster = "", gpus = [], held } = record;
  const shape = chargedOn(world, task, node, held ? { ...needs, resources: toAmounts(held) } : needs);
  // The same task goes on, so nothing is to be learnt from how long this hold lasted.
  if (task.hold) world.scheduler.expectEnd(task.hold);
  releaseHold(world, task);
  record.node = node;
  const hold = { job: job.id, queue: job.record.queue, group, cluster, node, shape, gpus };
  giveHold(world, task, hold);
  world.scheduler.adopt(hold, termsOf(job), record.startedAtMs ?? record.boundAtMs);
  if (record.state === "Killing") world.scheduler.expectEnd(hold);
}
