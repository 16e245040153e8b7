import { type JobState, jobLifecycle } from "../../../model/lifecycles/job.ts";
import { plural } from "../../../model/wording.ts";
import { judge } from "../../jobs/acceptance.ts";
import { checkGangTimeout, checkStuckTasks, checkTimeLimit, type IsDue } from "../../jobs/deadlines.ts";
import { updateDemand } from "../../jobs/demand.ts";
import { whyAwaiting } from "../../jobs/dependencies.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import { moveJob, moveTask, noteJob } from "../../jobs/moves.ts";
import { retire } from "../../jobs/retire.ts";
import { failJob, stopTask, stopTasks } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";
import { shareJoint, stepJoint } from "../joint/steps.ts";
import { ObservedJob } from "../pods/observed-job.ts";
import { stepObserved } from "../pods/steps.ts";
import { stepSwarm } from "../swarm/step.ts";
import { checkAttendance } from "./interactive.ts";
import { stepRestored } from "./restored.ts";
import { run, startOver } from "./starting.ts";

type Step = (world: World, job: LiveJob, isDue: IsDue) => void;

/** Takes the job one step on from its state, if it can go. A step touches the job, so it comes here again. */
export function reconcile(world: World, job: LiveJob): void {
  if (job.record.finishedAtMs !== undefined) return;
  const now = world.clock.now();
  let nextMs: number | undefined;
  const isDue: IsDue = (atMs) => {
    if (atMs > now) nextMs = Math.min(nextMs ?? atMs, atMs);
    return atMs <= now;
  };
  const swarm = world.swarms.of(job);
  if (swarm) {
    stepSwarm(world, swarm, isDue);
    updateDemand(world, job);
  } else if (job instanceof ObservedJob) {
    stepObserved(world, job, isDue);
  } else {
    if (job.record.restored) stepRestored(world, job);
    if (job.spec.interactive) checkAttendance(world, job, isDue);
    if (stepJoint(world, job, isDue)) STEPS[job.state]?.(world, job, isDue);
    updateDemand(world, job);
  }
  job.record.tasks = job.countTasks();
  if (job.record.part) shareJoint(world, job);
  world.jobs.alarms.set(job, nextMs);
  if (jobLifecycle.isFinal(job.state)) retire(world, job);
}

const STEPS: Partial<Record<JobState, Step>> = {
  New(world, job) {
    if (job.record.awaiting.length === 0) return moveJob(world, job, "Submit");
    // Only on the first look: there is no use in waiting for others just to be rejected.
    if (job.record.reason === "Dependency") return;
    const verdict = judge(world, job);
    if (verdict.type === "never") moveJob(world, job, "Reject", verdict);
    else noteJob(world, job, "Waiting", whyAwaiting(world, job.record));
  },

  Submitted(world, job) {
    const verdict = judge(world, job);
    if (verdict.type === "possible") {
      job.record.acceptedAtMs = world.clock.now();
      moveJob(world, job, "Accept", { reason: "Queued", message: `in queue ${job.record.queue}` });
    } else if (verdict.type === "never") {
      moveJob(world, job, "Reject", verdict);
    } else if (verdict.message !== job.record.message) {
      noteJob(world, job, "Waiting", verdict);
    }
  },

  Accepted(world, job, isDue) {
    // The last of an array's tasks can end while it is suspended.
    if (job.tasks.size === 0 && job.allUnmade === 0) return run(world, job);
    endBackoffs(world, job, isDue);
    checkGangTimeout(world, job, isDue);
  },

  Running(world, job, isDue) {
    if (job.tasks.size === 0 && job.allUnmade === 0) return conclude(world, job);
    if (hasDoneItsWork(job)) return stopTasks(world, job, "ScaledDown");
    for (const task of job.isWindingDown ? [...job.tasks] : []) {
      if (!task.hold) stopTask(world, task, "ScaledDown");
    }
    endBackoffs(world, job, isDue);
    checkTimeLimit(world, job, isDue);
    checkStuckTasks(world, job, isDue);
  },

  Resuming(world, job) {
    if (![...job.tasks].some(({ hold }) => hold)) requeue(world, job);
  },

  Failing(world, job) {
    if (job.tasks.size === 0) moveJob(world, job, "Failed", job.record.failure);
  },

  Killing(world, job) {
    const { reason = "Cancelled", message = "" } = job.record;
    if (job.tasks.size === 0) moveJob(world, job, "Killed", { reason, message });
  },
};

/** The group that `completeWith` names has succeeded, and the others were there only to serve it. */
function hasDoneItsWork(job: LiveJob): boolean {
  const at = job.spec.groups.findIndex(({ name }) => name === job.spec.completeWith);
  if (at < 0 || (job.record.completed[at] ?? 0) < job.minimum(at)) return false;
  return ![...job.tasks].some(({ group }) => group === at);
}

function endBackoffs(world: World, job: LiveJob, isDue: IsDue): void {
  const { record } = job;
  if (record.notBeforeMs !== undefined && isDue(record.notBeforeMs)) {
    record.notBeforeMs = undefined;
    if (job.state === "Running") Object.assign(record, { reason: "Started", message: `running on ${record.cluster}` });
    world.jobs.save(job);
  }
  for (const task of job.tasks) {
    if (task.record.state === "Pending" && isDue(task.record.notBeforeMs ?? 0)) moveTask(world, task, "Submit");
  }
}

function conclude(world: World, job: LiveJob): void {
  const { failure, ended } = job.record;
  const { Completed = 0, Failed = 0, Killed = 0 } = ended;
  if (!failure) return moveJob(world, job, "Complete");
  const all = plural(Completed + Failed + Killed, "task");
  const message = `${Failed + Killed} of ${all} did not succeed; the first was ${failure.message}`;
  failJob(world, job, Failed + Killed + Completed > 1 ? { ...failure, message } : failure);
}

/** An array goes on where it was. A gang that had begun starts over, as a new attempt. */
function requeue(world: World, job: LiveJob): void {
  const { record } = job;
  if (!job.isArray && job.tasks.size === 0 && record.lastAttempt >= record.attempt)
    startOver(job, record.lastAttempt + 1);
  if (!job.isAnchored) record.cluster = undefined;
  record.acceptedAtMs = Math.max(world.clock.now(), record.notBeforeMs ?? 0);
  const isBackingOff = record.acceptedAtMs > world.clock.now();
  const backoff = {
    reason: record.reason === "ClusterRefused" ? record.reason : "Backoff",
    message: record.message ?? "",
  };
  moveJob(world, job, "Requeue", isBackingOff ? backoff : { reason: "Queued", message: `in queue ${record.queue}` });
}
