// Jobs that are formed from foreign pods.

export { ObservedJob } from "./observed-job.ts";
export { keepUnclaimed, releaseUnclaimed } from "./placeholder/keeping.ts";
export { placeholderOf, remainderOf } from "./placeholder/plan.ts";
export { PodTrackers } from "./pod-tracker.ts";
export { observedHooks, type PodsDeps, podsWorkload } from "./workload.ts";
