// Jobs that are formed from foreign pods.

export { ObservedJob } from "./observed-job.ts";
export { keepSpare, releaseSpare } from "./placeholders/keeping.ts";
export { remainderOf, roomOf } from "./placeholders/plan.ts";
export { PodTrackers } from "./pod-tracker.ts";
export { observedHooks, type PodsDeps, podsWorkload } from "./workload.ts";
