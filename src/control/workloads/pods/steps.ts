import { checkStuckTasks, checkTimeLimit, type IsDue } from "../../jobs/deadlines.ts";
import { moveJob, noteJob } from "../../jobs/moves.ts";
import { failJob, killJob, stopTask } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { run } from "../batch/starting.ts";
import { updateDemands } from "./demands.ts";
import { shortGangs } from "./gangs.ts";
import { endIdling, idleSince } from "./idling.ts";
import type { ObservedJob } from "./observed-job.ts";
import { followOwners } from "./owners/following.ts";
import { showGroups } from "./owners/group-status.ts";
import { sendErrand } from "./owners/operations.ts";
import { checkRoom, hasRoom } from "./placeholders/keeping.ts";
import { queueObstacle } from "./queue-choice.ts";
import { tellWaitingPods } from "./waiting.ts";

/** How long a gang may be partly placed while the rest of it waits. Then its placed pods are deleted. */
const BROKEN_GANG_MS = 60_000;
/** How long an owner has to make another pod after its last has ended. Kubernetes' Job waits 10 s after a failure. */
const LINGER_MS = { afterSuccess: 2000, afterFailure: 15_000 };

/** Takes a job whose pods something else makes one step on. */
export function stepObserved(world: World, job: ObservedJob, isDue: IsDue): void {
  step(world, job, isDue);
  updateDemands(world, job);
  const isTimeToTell = !job.isEnding && job.state !== "Recovering" && tellWaitingPods(world, job, isDue);
  if (job.objects) showGroups(world, job, isTimeToTell);
}

function step(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record, state } = job;
  if (state === "Recovering") return;
  const hasErrand = sendErrand(world, job);
  if (job.isEnding) return hasErrand ? undefined : windUp(world, job);
  const isObject = job.source.name !== undefined;
  const link = isObject ? world.clusters.link(job.source.cluster) : undefined;
  if (isObject && !link?.executor) return;
  if (record.lastAttempt === 0 && link?.workloads.review(job)) return;
  if (job.objects?.owners.length) {
    if (followOwners(world, job, isDue)) return;
  } else if (job.tasks.size === 0 && !awaitsFirstPod(job)) {
    return conclude(world, job, isDue);
  } else {
    endIdling(world, job);
  }
  if (record.notBeforeMs !== undefined && isDue(record.notBeforeMs)) {
    record.notBeforeMs = undefined;
    world.jobs.save(job);
  }
  advance(world, job);
  if (job.state !== state || state === "Submitted") return;
  checkRoom(world, job, isDue);
  if (job.state !== "Running") return;
  checkWhole(world, job, isDue);
  checkTimeLimit(world, job, isDue, !job.isArray || isObject);
  if (job.state === "Running" && (job.spec.pendingTtl ?? job.source.submitted)) checkStuckTasks(world, job, isDue);
}

function awaitsFirstPod(job: ObservedJob): boolean {
  return job.isUnborn || (job.record.lastAttempt === 0 && (job.objects?.groups.length ?? 0) > 0);
}

function advance(world: World, job: ObservedJob): void {
  const { record, state } = job;
  if (state === "Running" || state === "Suspended") return;
  const hasBegun = job.tasksIn("Bound").length > 0;
  if (state === "New") {
    moveJob(world, job, "Submit");
  } else if (state === "Submitted" || state === "Resuming") {
    const obstacle = state === "Submitted" ? queueObstacle(world, job, hasBegun) : undefined;
    if (obstacle) return waitForQueue(world, job, obstacle);
    record.acceptedAtMs = world.clock.now();
    const why = { reason: "Queued", message: `in queue ${record.queue}` };
    moveJob(world, job, state === "Submitted" ? "Accept" : "Requeue", why);
  } else if (job.tasksIn("Allocated").length === 0) {
    const { reason = "Queued", message = "" } = record.notBeforeMs === undefined ? {} : record;
    if (hasBegun) run(world, job, record.notBeforeMs === undefined ? undefined : { reason, message });
    else if (state === "Reserving" && !hasRoom(job)) moveJob(world, job, "ReleaseAllocation", { reason, message });
  }
}

function waitForQueue(world: World, job: ObservedJob, obstacle: { reason: string; message: string }): void {
  // The name may have come to be an alias.
  if (world.clusters.link(job.source.cluster)?.workloads.review(job)) return;
  if (obstacle.message !== job.record.message) noteJob(world, job, "Waiting", obstacle);
}

function checkWhole(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record } = job;
  const placed = shortGangs(job).flatMap((gang) => gang.placed.filter((task) => task.record.state === "Bound"));
  const sinceMs = placed.length > 0 ? (record.brokenSinceMs ?? world.clock.now()) : undefined;
  if (sinceMs !== record.brokenSinceMs) world.jobs.save(job);
  record.brokenSinceMs = sinceMs;
  if (sinceMs === undefined || !isDue(sinceMs + BROKEN_GANG_MS)) return;
  for (const task of placed) stopTask(world, task, "GangRestart", "the rest of its gang could not be placed");
}

/** No owner says how it ended, so its pods do. */
function conclude(world: World, job: ObservedJob, isDue: IsDue): void {
  const { record, source } = job;
  const { failure, ended } = record;
  const sinceMs = idleSince(world, job);
  const mayRetry = failure !== undefined && source.ownerId !== undefined;
  const lingerMs = source.kind === "Pod" ? 0 : mayRetry ? LINGER_MS.afterFailure : LINGER_MS.afterSuccess;
  if (!isDue(sinceMs + lingerMs)) return;
  if (failure) failJob(world, job, failure);
  else if (ended.Completed) moveJob(world, job, job.state === "Running" ? "Complete" : "OwnerCompleted");
  else if (record.lastAttempt > 0) killJob(world, job, { reason: "PodsDeleted", message: "its pods were deleted" });
  else killJob(world, job, { reason: "OwnerDeleted", message: `its ${source.kind} was deleted` });
}

function windUp(world: World, job: ObservedJob): void {
  const { reason = "", message = "" } = job.record;
  if (job.tasks.size === 0) moveJob(world, job, job.state === "Killing" ? "Killed" : "Failed", { reason, message });
}
