// Checks changes against a draft of the catalog, so that a call can be refused as a whole.

export { findJobs, type Predecessors } from "./after.ts";
export { changeJob } from "./change-job.ts";
export { type ChangeDeps, type ChangeRequest, changedDefinition, manifestOf } from "./changed-definition.ts";
export { changedSpec } from "./changed-spec.ts";
export { createJobs, findPredecessors, planJobs } from "./new-jobs.ts";
export { planCluster, planQueue, requireOwner } from "./queues-and-clusters.ts";
export { planJobUpdate, scaleJob } from "./update-job.ts";
