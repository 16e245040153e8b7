// Says why a job's pods wait: to whoever asks, and on the pods themselves.

import type { ObservedPod, WaitReason } from "../../../executors/pods.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import type { Scheduler } from "../../../scheduler/scheduler.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { IsDue, LiveTask } from "../../jobs/index.ts";
import type { ObservedJob } from "./observed-job.ts";

const NOTICES = { firstMs: 2000, longestMs: 60_000 };
/** Most pods are bound within this time, and never need to be told why they waited. */
const FIRST_NOTICE_MS = 1000;
/** Pods that come by the thousand are bound at about this pace. */
const MS_PER_POD = 0.5;

/** Says when a cluster's new pods are first told why they wait: not before those that came earlier could be bound. */
export class FirstNotices {
  #busyUntilMs = 0;

  schedule(job: ObservedJob, { node }: ObservedPod): void {
    const { nowMs } = job;
    if (node === undefined) this.#busyUntilMs = Math.max(this.#busyUntilMs, nowMs) + MS_PER_POD;
    job.notice = { atMs: Math.max(nowMs + FIRST_NOTICE_MS, Math.ceil(this.#busyUntilMs)), count: 0 };
  }
}

export function whyPodsWait(scheduler: Scheduler, job: ObservedJob): Reason | undefined {
  const all = [...waitingTasks(scheduler, job)].map(([, why]) => why);
  // A pod's own obstacle says more than that its gang is short of it.
  const ofPods = all.find(({ reason }) => reason !== "GangIncomplete") ?? all[0];
  if (ofPods || job.state === "Running") return ofPods;
  const obstacle = [...(job.objects?.seen.values() ?? [])].find((object) => object.obstacle)?.obstacle;
  const noPods = { reason: "AwaitingPods", message: `its ${job.source.kind} has no pods yet` };
  return scheduler.explain(job.id) ?? obstacle ?? (job.objects && job.tasks.size === 0 ? noPods : undefined);
}

/** What keeps a pod that has come from claiming its part of the job's placeholder. */
export function whyObstructed({ pods, obstacle }: ObservedJob): Reason | undefined {
  for (const { obstacle } of pods.values()) if (obstacle) return obstacle;
  return obstacle;
}

/** Shows on the pods why they wait, at growing intervals. Returns whether it did so now. */
export function tellWaitingPods(scheduler: Scheduler, job: ObservedJob, isDue: IsDue): boolean {
  const waits = job.wantedUnclaimed !== undefined || job.tasksIn("Pending", "Scheduling").length > 0;
  if (!waits || !isDue(job.notice.atMs)) return false;
  const executor = job.cluster?.executor;
  for (const [{ record }, why] of waitingTasks(scheduler, job)) executor?.showWaiting?.(record.pod?.id ?? "", why);
  const count = job.notice.count + 1;
  job.notice = { atMs: job.nowMs + backoffMs(NOTICES, count), count };
  isDue(job.notice.atMs);
  return true;
}

function* waitingTasks(scheduler: Scheduler, job: ObservedJob): Generator<[LiveTask, WaitReason]> {
  const byTask = new Map<LiveTask, WaitReason>();
  let common = job.obstacle;
  for (const [key, classes] of job.demands) {
    const why = scheduler.explain(key);
    if (!why) continue;
    const waiting = { lacksNodes: false, ...why };
    common ??= waiting;
    for (const task of classes.flat()) byTask.set(task, waiting);
  }
  const { reason = "Queued", message = "" } = job.record;
  for (const task of job.tasksIn("Pending", "Scheduling")) {
    const obstacle = job.pods.get(task)?.obstacle;
    const shared = obstacle ? undefined : common;
    yield [task, byTask.get(task) ?? shared ?? { reason, message, ...obstacle, lacksNodes: false }];
  }
}
