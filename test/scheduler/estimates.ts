import { atOnce } from "../../src/runtime/steps.ts";

function renewEstimates(scheduler, job?: string) {
  atOnce(scheduler.survey());
  atOnce(scheduler.project(job));
}

/** The job's estimate, worked out afresh. */
export function estimateOf(scheduler, job: string) {
  renewEstimates(scheduler, job);
  return scheduler.estimate(job);
}

export function prospectsOf(scheduler, job: string) {
  renewEstimates(scheduler);
  return atOnce(scheduler.prospects(scheduler.demandOf(job)));
}
