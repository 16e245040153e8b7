import type { Clusters } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { demandOf } from "./demand.ts";
import type { LiveJob } from "./live-job.ts";
import type { ScaleUp } from "./scale-up.ts";

export interface DemandDeps extends Pick<Kernel, "scheduler"> {
  readonly clusters: Clusters;
  readonly scaleUp: ScaleUp;
}

/** Tells the scheduler what the job's waiting tasks need, or that the job may not request anything now. */
export function updateDemand({ scheduler, clusters, scaleUp }: DemandDeps, job: LiveJob, mayRequest = true): void {
  const { state, notBeforeMs, restored, heldBy } = job.record;
  if ((state === "Running" || state === "Accepted") && notBeforeMs === undefined && !restored && mayRequest) {
    const demand = demandOf(clusters, job);
    if (heldBy === undefined) return scheduler.setDemand(demand);
    // A held job requests no task, but the scheduler must still learn of changes to the terms of those that run.
    scaleUp.end(job);
    scheduler.setDemand({ ...demand, groups: [] });
  } else {
    scaleUp.end(job);
    scheduler.withdraw(job.id);
  }
}
