import { resumeTasks, updateDemand, type Workload } from "../../jobs/index.ts";
import { checkAttendance } from "./interactive.ts";
import { followResize } from "./resize.ts";
import { releaseJob, stepRestored } from "./restored.ts";
import { type BatchDeps, type StartBarrier, Starter } from "./starting.ts";
import { stepBatch } from "./steps.ts";
import { retryOrConclude } from "./task-ends.ts";

export function batchWorkload(deps: BatchDeps, barrier?: StartBarrier): Workload {
  const starter = new Starter(deps, barrier);
  return {
    reconcile(job, isDue) {
      if (job.record.restored) stepRestored(job);
      if (job.spec.interactive) checkAttendance(job, isDue);
      stepBatch(deps, job, isDue);
      updateDemand(deps, job);
    },
    placed: (job, placements) => starter.usePlacements(job, placements),
    reconnected(job, reported) {
      resumeTasks(job, reported);
      if (job.state === "Reserving") starter.prepare(job);
    },
    taskEnded: retryOrConclude,
    preempted(job, isWhole, message) {
      // A gang that is being prepared has no work to lose, and its tasks are stopped only all together.
      if (!(isWhole || job.state === "Reserving") || job.state === "Suspended" || !job.accepts("Resume")) return;
      job.transition("Resume", { reason: "Preempted", message });
      for (const task of [...job.tasks]) task.stop("Preempted", message);
    },
    resized: followResize,
    released: releaseJob,
  };
}
