// A standby is a task of an array that is stored and handed to its executor before it has an allocation. It stays
// Scheduling until it is heard to have started, is placed as usual, or is recalled.

import type { JobState } from "../../../../model/lifecycles/job.ts";
import type { KillReason } from "../../../../model/lifecycles/task.ts";
import type { Placement } from "../../../../scheduler/types.ts";
import { type LiveJob, type LiveTask, stopTasks, workspaceOf } from "../../../jobs/index.ts";
import { firstAttempt } from "../starting.ts";

const STOPS: Partial<Record<JobState, KillReason>> = {
  Killing: "Cancelled",
  Failing: "JobFailed",
  Suspended: "Suspended",
  Resuming: "Suspended",
};

/**
 * The node on which any of the job's tasks could take over from any that runs, if there is one. No success may change
 * what the job does next, and a task must need nothing but the other's resources.
 */
export function nodeForStandbys(job: LiveJob): string | undefined {
  const { spec } = job;
  const isPlain = job.isArray && spec.groups.length === 1 && !job.isElastic && !workspaceOf(spec, undefined);
  if (!isPlain || spec.minSuccess !== undefined || spec.completeWith !== undefined) return undefined;
  const placed = [...job.tasks].filter(({ allocation }) => allocation);
  const areAlike = placed.every(({ allocation, record }) => !record.held && allocation?.devices.length === 0);
  return areAlike ? placed[0]?.record.node : undefined;
}

/** Has the job's next tasks stand by, until that many do, and returns those that are new. */
export function addStandbys(job: LiveJob, node: string, wanted: number): LiveTask[] {
  const waiting = job.tasksIn("Scheduling").filter(({ record }) => !record.isBehind);
  const others = waiting.filter(({ record }) => record.standbyOn === undefined);
  const count = Math.min(wanted - (waiting.length - others.length), others.length + job.unmade(0));
  return Array.from({ length: Math.max(count, 0) }, (_, at) => {
    const task = others[at] ?? firstAttempt(job, 0);
    task.update({ cluster: job.record.cluster, standbyOn: node });
    task.note("StandingBy", `on ${node}`);
    return task;
  });
}

/** Starts standbys from the end of the line, and returns the placements for which there were none. */
export function placeLastStandbys(job: LiveJob, placements: readonly Placement[]): Placement[] {
  const standbys = job.tasksIn("Scheduling").filter(({ record }) => record.standbyOn !== undefined);
  const left: Placement[] = [];
  for (const placement of placements) {
    const [task, [allocation]] = [standbys.pop(), placement.allocations];
    if (task && allocation) {
      task.allocate(allocation);
      task.start();
    } else {
      left.push(placement);
    }
  }
  return left;
}

/** The executor has taken a standby out of its line. After a restart it is not known in whose place. */
export function takeOver(task: LiveTask, node: string, atMs: number, before: LiveTask | undefined): void {
  const { job, group } = task;
  const shape = job.shapes[group];
  if (!shape) throw new Error(`${job.id} has no group ${group}`);
  task.update({ standbyOn: undefined, boundAtMs: atMs });
  if (before?.allocation) task.inherit(before.allocation);
  else task.chargeOn(node, shape);
  if (task.state === "Killing") {
    task.note("Bound", "it started before it could be recalled");
    return task.dispatch();
  }
  task.transition("Allocated", { message: `on ${node}` });
  task.transition("Bound");
}

/** The executor has no standby of the job any more, so those that it has not reported never started. */
export function dismissStandbys(job: LiveJob): void {
  for (const task of [...job.tasks]) {
    if (task.record.standbyOn === undefined) continue;
    task.update({ standbyOn: undefined });
    if (task.allocation) continue;
    task.update({ cluster: undefined, requested: undefined, held: undefined, keptLimitMs: undefined });
    if (task.state === "Killing") task.endUnplaced();
  }
}

/** Stops the tasks that were standbys when their job's others were stopped. */
export function stopFormerStandbys(job: LiveJob): void {
  const reason = STOPS[job.state];
  if (reason && job.isArray && !job.record.stopping) stopTasks(job, reason);
}
