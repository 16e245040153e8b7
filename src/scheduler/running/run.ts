import type { NodeInfo } from "../nodes/node.ts";
import type { Account } from "../queues/account.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { order } from "../structures/sorted.ts";
import type { Vector } from "../structures/vector.ts";
import type { Allocation, JobTerms, NodeGroup } from "../types.ts";

/** A task that runs: its allocation, with its start and its expected end. */
export interface RunningTask {
  readonly allocation: Allocation;
  /** What the task's queue is charged: its resources, and the pod and node groups that the queue counts. */
  needs: Vector;
  nodeGroups: readonly NodeGroup[] | undefined;
  readonly node: NodeInfo;
  readonly job: RunningJob;
  /** The job's queue is repeated here, since a search for victims passes over very many runs. */
  readonly queue: QueueInfo;
  readonly startedMs: number;
  /** The time by which the task will have ended. It is infinite if that is not known. */
  endMs: number;
  /** The task has been told to stop. */
  isLeaving: boolean;
  /** The task was told to stop so long ago that nothing may count on its end. */
  isOverdue: boolean;
}

export interface RunningJob {
  readonly id: string;
  terms: JobTerms;
  readonly queue: QueueInfo;
  account: Account;
  /** For each of the account's meters, the set of jobs that are charged to it. */
  meterSets: readonly Set<RunningJob>[];
  /** The job's runs, oldest first. */
  readonly runs: Set<RunningTask>;
}

/** Returns the name of the whole job that a demand belongs to. */
export function jobOf({ job, partOf = job }: Pick<JobTerms, "job" | "partOf">): string {
  return partOf;
}

/** Whether the run can be counted on to end, even if nobody knows when. */
export function willEnd({ endMs, job, isOverdue }: RunningTask): boolean {
  return endMs < Number.POSITIVE_INFINITY || !(job.terms.endless || isOverdue);
}

/** Of runs with no known end, the oldest is guessed to end first. */
export function compareEnds(a: RunningTask, b: RunningTask): number {
  return order(a.endMs, b.endMs) || order(a.startedMs, b.startedMs);
}
