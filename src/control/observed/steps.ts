import { list, suggest } from "../../model/wording.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import type { Reason } from "../../scheduler/types.ts";
import { checkTimeLimit, type IsDue } from "../jobs/deadlines.ts";
import { moveJob, noteJob } from "../jobs/moves.ts";
import { run } from "../jobs/starting.ts";
import { failJob, killJob, stopTask } from "../jobs/stopping.ts";
import type { World } from "../world.ts";
import { waitingTasks } from "./demands.ts";
import type { ObservedJob } from "./observed-job.ts";

/** How long a gang may be partly placed while the rest of it waits. Then its placed pods are deleted. */
const BROKEN_GANG_MS = 60_000;
/** How long an owner has to make another pod after its last has ended. Kubernetes' Job waits 10 s after a failure. */
const LINGER_MS = { afterSuccess: 2000, afterFailure: 15_000 };
const NOTICES = { firstMs: 2000, longestMs: 60_000 };

/** Takes a job whose pods something else makes one step on. */
export function stepObserved(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record, state } = job;
  if (state === "Recovering") return;
  if (job.isEnding) return windUp(world, job);
  if (job.tasks.size === 0) return conclude(world, job, isDue);
  record.idleSinceMs = undefined;
  if (record.notBeforeMs !== undefined && isDue(record.notBeforeMs)) record.notBeforeMs = undefined;
  advance(world, job);
  if (state === "Running") {
    checkTimeLimit(world, job, isDue);
    checkWhole(world, job, isDue);
  }
  tellWaitingPods(world, job, isDue);
}

function advance(world: World, job: ObservedJob): void {
  const { record, state } = job;
  if (state === "Running") return;
  const hasBegun = job.tasksIn("Bound").length > 0;
  if (state === "New") {
    moveJob(world, job, "Submit");
  } else if (state === "Submitted") {
    const obstacle = hasBegun ? undefined : queueObstacle(world, job);
    if (!obstacle) moveJob(world, job, "Accept", { reason: "Queued", message: `in queue ${record.queue}` });
    else if (obstacle.message !== record.message) noteJob(world, job, "Waiting", obstacle);
  } else if (job.tasksIn("Allocated").length === 0) {
    const { reason = "Queued", message = "" } = record.notBeforeMs === undefined ? {} : record;
    if (hasBegun) run(world, job, record.notBeforeMs === undefined ? undefined : { reason, message });
    else if (state === "Reserving") moveJob(world, job, "ReleaseAllocation", { reason, message });
  }
}

/** A pod cannot be refused as a submission can, so it waits for its queue to be put right. */
function queueObstacle(world: World, { record: { queue }, source }: ObservedJob): Reason | undefined {
  const { catalog } = world.clusters;
  if (!catalog.queues.has(queue)) {
    return { reason: "UnknownQueue", message: `unknown queue "${queue}"${suggest(queue, catalog.queues.keys())}` };
  }
  const closed = catalog.closedBy(queue);
  if (closed) return { reason: "QueueClosed", message: `queue ${closed.name} takes no new jobs` };
  const allowed = catalog.inherited(queue, "clusters");
  if (!allowed || allowed.includes(source.cluster)) return undefined;
  return { reason: "QueuePolicy", message: `queue ${queue} may not use ${source.cluster}, only ${list(allowed)}` };
}

function checkWhole(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record } = job;
  const placed = job.missing > 0 && job.tasksIn("Scheduling").length > 0 ? job.tasksIn("Bound") : [];
  const sinceMs = placed.length > 0 ? (record.brokenSinceMs ?? world.clock.now()) : undefined;
  if (sinceMs !== record.brokenSinceMs) world.jobs.save(job);
  record.brokenSinceMs = sinceMs;
  if (sinceMs === undefined || !isDue(sinceMs + BROKEN_GANG_MS)) return;
  for (const task of placed) stopTask(world, task, "GangRestart", "the rest of its gang could not be placed");
}

function tellWaitingPods(world: World, job: ObservedJob, isDue: IsDue): void {
  if (job.tasksIn("Pending", "Scheduling").length === 0 || !isDue(job.notice.atMs)) return;
  const executor = world.clusters.link(job.source.cluster)?.executor;
  for (const [{ record }, why] of waitingTasks(world, job)) executor?.showWaiting?.(record.pod?.id ?? "", why);
  const count = job.notice.count + 1;
  job.notice = { atMs: world.clock.now() + backoffMs(NOTICES, count), count };
  isDue(job.notice.atMs);
}

function conclude(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record } = job;
  const { failure, ended } = record;
  record.idleSinceMs ??= world.clock.now();
  const lingerMs = job.source.kind === "Pod" ? 0 : failure ? LINGER_MS.afterFailure : LINGER_MS.afterSuccess;
  if (!isDue(record.idleSinceMs + lingerMs)) return;
  if (failure) failJob(world, job, failure);
  else if (ended.Completed) moveJob(world, job, job.state === "Running" ? "Complete" : "OwnerCompleted");
  else killJob(world, job, { reason: "PodsDeleted", message: "its pods were deleted" });
}

function windUp(world: World, job: ObservedJob): void {
  const { reason = "", message = "" } = job.record;
  if (job.tasks.size === 0) moveJob(world, job, job.state === "Killing" ? "Killed" : "Failed", { reason, message });
}
