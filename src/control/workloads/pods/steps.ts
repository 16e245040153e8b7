import type { Scheduler } from "../../../scheduler/scheduler.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { Catalog } from "../../clusters/index.ts";
import { checkStuckTasks, checkTimeLimit, failJob, type IsDue, killJob, queued, runJob } from "../../jobs/index.ts";
import { updateDemands } from "./demands.ts";
import { shortGangs } from "./gangs.ts";
import { idleSince, type ObservedJob } from "./observed-job.ts";
import { followOwners, releaseOrphans } from "./owners/following.ts";
import { showGroups } from "./owners/group-status.ts";
import type { OwnerOperations } from "./owners/operations.ts";
import { requeueOwners, stepRequeue } from "./owners/requeue.ts";
import { checkPlaceholder, hasPlaceholder } from "./placeholder/keeping.ts";
import type { PodDemandDeps } from "./pod-demand.ts";
import type { PodTracker, PodTrackers } from "./pod-tracker.ts";
import { queueObstacle } from "./queue-choice.ts";
import { tellWaitingPods } from "./waiting.ts";

/** How long a gang may be partly placed while the rest of it waits. Then it gives up its placed pods. */
const BROKEN_GANG_MS = 60_000;
/** How long an owner has to make another pod after its last has ended. Kubernetes' Job waits 10 s after a failure. */
const LINGER_MS = { afterSuccess: 2000, afterFailure: 15_000 };

interface StepDeps extends PodDemandDeps {
  readonly catalog: Catalog;
  readonly trackers: PodTrackers;
  readonly operations: OwnerOperations;
}

/** Takes an observed job one step on, and tells the scheduler and the cluster what follows. */
export function stepObserved(deps: StepDeps, job: ObservedJob, isDue: IsDue): void {
  const before = job.state;
  step(deps, job, isDue);
  // A job that has just been accepted is reconciled again at once, and would make the same demands twice.
  if (before === "Submitted" && job.state === "Accepted") return;
  updateDemands(deps, job);
  const isTimeToTell = !job.isEnding && job.state !== "Recovering" && tellWaitingPods(deps.scheduler, job, isDue);
  if (job.objects) showGroups(deps.scheduler, job, isTimeToTell);
}

function step(deps: StepDeps, job: ObservedJob, isDue: IsDue): void {
  const { record, state } = job;
  if (state === "Recovering") return;
  if (job.cluster?.executor || job.isEnding) stepRequeue(deps.scheduler, job, isDue);
  const hasOperation = deps.operations.send(job);
  if (job.isEnding) return hasOperation ? undefined : windUp(job);
  const isObject = job.source.name !== undefined;
  const tracker = deps.trackers.ofJob(job);
  if (isObject && (!job.cluster?.executor || (record.lastAttempt === 0 && tracker?.review(job)))) return;
  releaseOrphans(job);
  if (tracker && job.objects?.owners.length) {
    if (followOwners(tracker, job, isDue)) return;
  } else if (job.tasks.size === 0 && !awaitsFirstPod(job)) {
    return conclude(job, isDue);
  } else {
    job.update({ idleSinceMs: undefined });
  }
  if (record.notBeforeMs !== undefined && isDue(record.notBeforeMs)) job.update({ notBeforeMs: undefined });
  advance(deps, job);
  if (job.state !== state || state === "Submitted") return;
  checkPlaceholder(deps.scheduler, job, isDue);
  if (job.state !== "Running") return;
  checkWhole(deps.scheduler, job, isDue);
  const isSchedule = job.objects?.owners.some((owner) => owner.isSchedule);
  const overdue = isSchedule ? undefined : checkTimeLimit(job, isDue, !job.isArray || isObject);
  if (overdue) failJob(job, overdue);
  if (job.state === "Running" && (job.spec.pendingTtl ?? job.source.submitted)) checkStuckTasks(job, isDue);
}

function awaitsFirstPod(job: ObservedJob): boolean {
  return job.awaitsObject || (job.record.lastAttempt === 0 && (job.objects?.groups.length ?? 0) > 0);
}

function advance({ catalog, trackers }: StepDeps, job: ObservedJob): void {
  const { record, state } = job;
  if (state === "Running" || state === "Suspended") return;
  const hasBegun = job.tasksIn("Bound").length > 0;
  if (state === "New") {
    job.transition("Submit");
  } else if (state === "Submitted" || state === "Resuming") {
    const obstacle = state === "Submitted" ? queueObstacle(catalog, job, hasBegun) : undefined;
    if (obstacle) return waitForQueue(trackers.ofJob(job), job, obstacle);
    job.update({ acceptedAtMs: job.nowMs });
    job.transition(state === "Submitted" ? "Accept" : "Requeue", queued(job));
  } else if (job.tasksIn("Allocated").length === 0) {
    const { reason = "Queued", message = "" } = record.notBeforeMs === undefined ? {} : record;
    if (hasBegun) runJob(job, record.notBeforeMs === undefined ? undefined : { reason, message });
    else if (state === "Reserving" && !hasPlaceholder(job)) job.transition("ReleaseAllocation", { reason, message });
  }
}

function waitForQueue(tracker: PodTracker | undefined, job: ObservedJob, obstacle: Reason): void {
  // The queue's name may have become an alias.
  if (tracker?.review(job)) return;
  if (obstacle.message !== job.record.message) job.note("Waiting", obstacle);
}

function checkWhole(scheduler: Scheduler, job: ObservedJob, isDue: IsDue): void {
  const placed = shortGangs(job)
    .flatMap(({ isBroken, placed }) => (isBroken ? placed : []))
    .filter((task) => task.state === "Bound");
  const sinceMs = placed.length > 0 ? (job.record.brokenSinceMs ?? job.nowMs) : undefined;
  job.update({ brokenSinceMs: sinceMs });
  if (sinceMs === undefined || !isDue(sinceMs + BROKEN_GANG_MS)) return;
  const why = { reason: "GangRestart", message: "the rest of its gang could not be placed" } as const;
  if (!requeueOwners(scheduler, job, why)) for (const task of placed) task.stop(why.reason, why.message);
}

/** No owner says how the job ended, so its pods decide. */
function conclude(job: ObservedJob, isDue: IsDue): void {
  const { record, source } = job;
  const { failure, ended } = record;
  const mayRetry = failure !== undefined && source.ownerId !== undefined;
  const lingerMs = source.kind === "Pod" ? 0 : mayRetry ? LINGER_MS.afterFailure : LINGER_MS.afterSuccess;
  if (!isDue(idleSince(job) + lingerMs)) return;
  if (failure) failJob(job, failure);
  else if (ended.Completed) job.transition(job.state === "Running" ? "Complete" : "OwnerCompleted");
  else if (record.lastAttempt > 0) killJob(job, { reason: "PodsDeleted", message: "its pods were deleted" });
  else killJob(job, { reason: "OwnerDeleted", message: `its ${source.kind} was deleted` });
}

function windUp(job: ObservedJob): void {
  const { reason = "", message = "" } = job.record;
  if (job.tasks.size === 0) job.transition(job.state === "Killing" ? "Killed" : "Failed", { reason, message });
}
