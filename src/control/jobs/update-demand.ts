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
  const { state, notBeforeMs, restored } = job.record;
  if ((state === "Running" || state === "Accepted") && notBeforeMs === undefined && !restored && mayRequest) {
    scheduler.setDemand(demandOf(clusters, job));
  } else {
    scaleUp.end(job);
    scheduler.withdraw(job.id);
  }
}
