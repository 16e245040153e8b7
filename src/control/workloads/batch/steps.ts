import {
  checkGangTimeout,
  checkStuckTasks,
  checkTimeLimit,
  failJob,
  type IsDue,
  judge,
  type LiveJob,
  queued,
  runJob,
  startOver,
  stopTasks,
  whyAwaiting,
} from "../../jobs/index.ts";
import { ENDED_ON_WARNING } from "./blame.ts";
import { conclude, hasDoneItsWork, isBeyondHope } from "./completion.ts";
import { startInOrder } from "./group-order.ts";
import type { BatchDeps } from "./starting.ts";
import { checkPolicyTimeouts, requeueOrFail } from "./task-ends.ts";
import { noteSoundGang } from "./testimony.ts";

/** Takes the job one step on from its state, if it can. A step changes the job, which is then reconciled again. */
export function stepBatch(deps: BatchDeps, job: LiveJob, isDue: IsDue): void {
  const { record } = job;
  switch (job.state) {
    case "New": {
      if (record.awaiting.length === 0) return job.transition("Submit");
      // The job is judged once now, since there is no use in waiting for others just to be rejected.
      if (record.reason === "Dependency") return;
      const verdict = judge(deps, job);
      if (verdict.type === "never") return job.transition("Reject", verdict);
      return job.note("Waiting", whyAwaiting(deps.jobs, record));
    }
    case "Submitted": {
      const verdict = judge(deps, job);
      if (verdict.type === "never") return job.transition("Reject", verdict);
      if (verdict.type !== "possible")
        return verdict.message === record.message ? undefined : job.note("Waiting", verdict);
      job.update({ acceptedAtMs: job.nowMs });
      return job.transition("Accept", queued(job));
    }
    case "Accepted":
      // The last of an array's tasks can end while it is suspended.
      if (job.isEmpty) return runJob(job);
      endBackoffs(job, isDue);
      return checkGangTimeout(deps.scheduler, job, isDue);
    case "Running":
      if (record.isOutOfTime) return checkTime(deps, job, isDue);
      if (job.isEmpty) return record.saving ? undefined : conclude(job);
      if (hasDoneItsWork(job)) return record.stopping ? undefined : stopTasks(job, "ScaledDown");
      if (record.failure && isBeyondHope(job)) return failJob(job, record.failure);
      for (const task of job.isWindingDown ? [...job.tasks] : []) if (!task.allocation) task.stop("ScaledDown");
      endBackoffs(job, isDue);
      checkTime(deps, job, isDue);
      checkStuckTasks(job, isDue);
      // Each check may have ended the attempt.
      if (job.state === "Running") checkPolicyTimeouts(job, isDue);
      return job.state === "Running" ? startInOrder(job) : undefined;
    case "Resuming":
      return job.isPlaced ? undefined : requeue(job);
    case "Failing":
      return job.tasks.size > 0 || record.saving ? undefined : job.transition("Failed", record.failure);
    case "Killing": {
      const { reason = "Cancelled", message = "" } = record;
      if (job.tasks.size === 0 && !record.saving) job.transition("Killed", { reason, message });
    }
  }
}

function checkTime({ quarantines }: BatchDeps, job: LiveJob, isDue: IsDue): void {
  const hasLeftEarly = job.record.isOutOfTime && job.tasksIn("Bound").length === 0;
  const failure = hasLeftEarly ? { reason: "TimeLimit", message: ENDED_ON_WARNING } : checkTimeLimit(job, isDue);
  if (!failure) return;
  if (job.spec.onTimeLimit === "requeue") noteSoundGang(quarantines, job);
  requeueOrFail(job, failure);
}

function endBackoffs(job: LiveJob, isDue: IsDue): void {
  const { record } = job;
  if (record.notBeforeMs !== undefined && isDue(record.notBeforeMs)) {
    job.update({ notBeforeMs: undefined });
    if (job.state === "Running") job.update({ reason: "Started", message: `running on ${record.cluster}` });
  }
  for (const task of job.tasksIn("Pending")) if (isDue(task.record.notBeforeMs ?? 0)) task.transition("Submit");
}

/** An array goes on where it was. A gang that had begun starts over, as a new attempt. */
function requeue(job: LiveJob): void {
  const { record, nowMs } = job;
  if (!job.isArray && job.tasks.size === 0 && record.lastAttempt >= record.attempt)
    startOver(job, record.lastAttempt + 1);
  const acceptedAtMs = Math.max(nowMs, record.notBeforeMs ?? 0);
  job.update({ acceptedAtMs, cluster: job.isAnchored ? record.cluster : undefined });
  const reason = record.reason === "ClusterRefused" ? record.reason : "Backoff";
  if (acceptedAtMs > nowMs) job.transition("Requeue", { reason, message: record.message ?? "" });
  else job.transition("Requeue", queued(job));
}
