import type { Clusters } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { demandOf } from "./demand.ts";
import type { LiveJob } from "./live-job.ts";
import type { ScaleUp } from "./scale-up.ts";

/** An array starts no more tasks while this many wait for their outputs to be saved, each on some node's disk. */
const MOST_UNSAVED = 256;

export interface DemandDeps extends Pick<Kernel, "scheduler"> {
  readonly clusters: Clusters;
  readonly scaleUp: ScaleUp;
}

/** Tells the scheduler what the job's waiting tasks need, or that the job may not request anything now. */
export function updateDemand({ scheduler, clusters, scaleUp }: DemandDeps, job: LiveJob, mayRequest = true): void {
  const { state, notBeforeMs, restored, heldBy, saving } = job.record;
  if ((state === "Running" || state === "Accepted") && notBeforeMs === undefined && !restored && mayRequest) {
    const demand = demandOf(clusters, job);
    const isBehind = saving !== undefined && Object.keys(saving).length >= MOST_UNSAVED;
    if (heldBy === undefined && !isBehind) return scheduler.setDemand(demand);
    // The job requests no task, but the scheduler must still learn of changes to the terms of those that run.
    scaleUp.end(job);
    scheduler.setDemand({ ...demand, groups: [] });
  } else {
    scaleUp.end(job);
    scheduler.withdraw(job.id);
  }
}
