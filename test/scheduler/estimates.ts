import { finish } from "../../src/scheduler/structures/work.ts";

export function renewEstimates(scheduler, job?: string) {
  finish(scheduler.survey());
  finish(scheduler.project(job));
}

/** The job's estimate, worked out afresh. */
export function estimateOf(scheduler, job: string) {
  renewEstimates(scheduler, job);
  return scheduler.estimate(job);
}

export function prospectsOf(scheduler, job: string) {
  renewEstimates(scheduler);
  return finish(scheduler.prospects(scheduler.demandOf(job)));
}
