// The only code that changes a job's or a task's state: through its table, and with an event in the same commit.

import { type JobEvent, type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import { type TaskEvent, taskLifecycle } from "../../model/lifecycles/task.ts";
import type { Hold, Reason } from "../../scheduler/types.ts";
import type { TaskRecord } from "../../store/records.ts";
import { summarize } from "../workloads/joint/summaries.ts";
import type { World } from "../world.ts";
import { type LiveJob, type LiveTask, taskName } from "./live-job.ts";
import { usageOf } from "./usage.ts";

export function accepts(job: LiveJob, event: JobEvent): boolean {
  return jobLifecycle.next(job.state, event) !== undefined;
}

export function moveJob(world: World, job: LiveJob, event: JobEvent, why?: Reason, wanted?: JobState): void {
  const state = jobLifecycle.next(job.state, event, wanted);
  if (!state) throw new Error(`job ${job.id} is ${job.state}, which does not accept ${event}`);
  job.record.state = state;
  noteJob(world, job, event, why);
}

/** Records an event that leaves the job in its state. */
export function noteJob(world: World, job: LiveJob, event: string, why: Partial<Reason> = {}): void {
  const { record } = job;
  const { reason, message } = why;
  record.reason = reason;
  record.message = message;
  const { id, name, attempt, state } = record;
  world.ledger.record({ kind: "Job", name, job: id, attempt, event, state, reason, message });
  world.jobs.save(job);
}

export function moveTask(world: World, task: LiveTask, event: TaskEvent, why: Partial<Reason> = {}): void {
  const { record } = task;
  const state = taskLifecycle.next(record.state, event);
  if (!state) throw new Error(`task ${record.id} is ${record.state}, which does not accept ${event}`);
  const { reason, message } = why;
  record.state = state;
  record.reason = reason;
  record.message = message;
  const { job, attempt } = record;
  const name = taskName(record);
  task.lastEventId = world.ledger.record({ kind: "Task", name, job, attempt, event, state, reason, message });
  saveTask(world, task);
}

export function saveTask(world: World, task: LiveTask, withinMs = 0): void {
  world.ledger.changes.tasks.add(task.record);
  if (task.job.definition.part) summarize(task);
  world.jobs.save(task.job, withinMs);
}

export type NewTask = Pick<
  TaskRecord,
  "index" | "attempt" | "state" | "retriesSpent" | "notBeforeMs" | "cluster" | "role" | "pod" | "position"
>;

/** The caller moves it at once: that event's id is the task's `arrival`. */
export function makeTask(world: World, job: LiveJob, group: number, task: NewTask): LiveTask {
  const { name } = job.group(group);
  job.record.lastAttempt = Math.max(job.record.lastAttempt, task.attempt);
  return trackTask(world, job, {
    id: `${job.id}-${name}-${task.index}-${task.attempt}`,
    arrival: world.ledger.nextEventId,
    job: job.id,
    group: name,
    createdAtMs: world.clock.now(),
    ...task,
  });
}

export function trackTask(world: World, job: LiveJob, record: TaskRecord): LiveTask {
  const group = record.position ?? job.spec.groups.findIndex(({ name }) => name === record.group);
  const task = { record, job, group, lastEventId: 0 };
  job.tasks.add(task);
  world.jobs.tasks.set(record.id, task);
  return task;
}

export function giveHold(world: World, task: LiveTask, hold: Hold): void {
  task.hold = hold;
  world.jobs.byHold.set(hold, task);
}

export function releaseHold(world: World, task: LiveTask): void {
  if (!task.hold) return;
  world.scheduler.release(task.hold);
  if (!task.record.pod && task.record.startedAtMs === undefined) world.clusters.holdBinds();
  task.hold = undefined;
}

/** It is in a final state. */
export function dropTask(world: World, task: LiveTask, atMs: number): void {
  task.record.finishedAtMs = atMs;
  const usage = usageOf(task, atMs);
  if (usage) world.ledger.changes.taskUsage.push(usage);
  releaseHold(world, task);
  task.job.tasks.delete(task);
  world.jobs.tasks.delete(task.record.id);
}
