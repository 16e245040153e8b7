import { type LiveTask, updateDemand, type Workload } from "../../../jobs/index.ts";
import type { BatchDeps } from "../starting.ts";
import { type LineDeps, Lines } from "./lines.ts";
import { stopFormerStandbys, takeOver } from "./tasks.ts";

/** Adds standbys to the batch workload. */
export function withStandbys(deps: BatchDeps & LineDeps, batch: Workload): Workload {
  const lines = new Lines(deps);
  /** Most standbys have ended by the next pass. The scheduler is told only of those that still run then. */
  const heirs = new Set<LiveTask>();
  return {
    ...batch,
    observe(cluster, seen) {
      batch.observe?.(cluster, seen);
      if (seen.type !== "taskStarted" && seen.type !== "taskEnded") return;
      const task = deps.jobs.tasks.get(seen.taskId);
      if (task?.cluster !== cluster) return;
      const before = seen.type === "taskStarted" && seen.inPlaceOf ? deps.jobs.tasks.get(seen.inPlaceOf) : undefined;
      if (task.allocation) return before && lines.noteOvertaken(task);
      const node = task.record.standbyOn;
      if (node === undefined) return;
      takeOver(task, node, seen.atMs, before);
      if (before) heirs.add(task);
    },
    reconcile(job, isDue) {
      for (const task of heirs) if (task.allocation) task.chargeOn(task.allocation.node, task.allocation.shape);
      heirs.clear();
      stopFormerStandbys(job);
      batch.reconcile(job, isDue);
      lines.checkPace(job, isDue);
      // A standby that was placed on the new terms could turn out to run on the old.
      if (lines.isOutdated(job)) updateDemand(deps, job, false);
    },
    placed: (job, placements) => batch.placed(job, lines.notePlacements(job, placements)),
    passed: () => lines.review(),
    reconnected(job, reported) {
      lines.end(job);
      batch.reconnected(job, reported);
    },
    taskEnded(task, end) {
      batch.taskEnded?.(task, end);
      lines.noteEnd(task);
    },
  };
}
