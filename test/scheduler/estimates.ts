import { finish } from "../../src/scheduler/structures/work.ts";

/** The job's estimate, worked out afresh. */
export function estimateOf(scheduler, job: string) {
  finish(scheduler.renewEstimates(job));
  return scheduler.estimate(job);
}

export function prospectsOf(scheduler, job: string) {
  finish(scheduler.renewEstimates());
  return finish(scheduler.prospects(scheduler.demandOf(job)));
}
