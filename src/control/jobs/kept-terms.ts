// A task that has a node keeps what it was placed with when its job is changed. It is on record, to outlast a restart.

import { parseDuration } from "../../model/duration.ts";
import { toResources } from "../../model/resources.ts";
import { type LiveJob, NO_LIMIT_MS } from "./live-job.ts";

/** Call this before the job's resources change. */
export function keepResources(job: LiveJob): void {
  for (const task of job.tasks) {
    const { allocation, record, group } = task;
    const requested = job.shapes[group]?.resources;
    if (!task.mayBePlaced || !requested || record.requested) continue;
    const held = record.held ?? toResources(allocation?.shape.resources ?? requested);
    task.update({ requested: toResources(requested), held });
  }
}

/** Call this before the job's time limit changes. A longer limit still applies to the tasks that run. */
export function keepTimeLimit(job: LiveJob): void {
  const { timeLimit } = job.spec;
  const limitMs = timeLimit === undefined ? NO_LIMIT_MS : parseDuration(timeLimit);
  for (const task of job.tasks) {
    if (task.mayBePlaced) task.update({ keptLimitMs: Math.max(task.record.keptLimitMs ?? 0, limitMs) });
  }
  noteKeptLimit(job);
}

/** From now on the job's limit holds for all of its tasks. */
export function dropKeptLimits(job: LiveJob): void {
  for (const task of job.tasks) task.update({ keptLimitMs: undefined });
  noteKeptLimit(job);
}

export function noteKeptLimit(job: LiveJob): void {
  const longest = [...job.tasks].reduce((most, { record }) => Math.max(most, record.keptLimitMs ?? 0), 0);
  job.update({ keptLimitMs: longest || undefined });
}
