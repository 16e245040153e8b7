// Checks changes against a draft of the catalog, so that a call can be refused as a whole.

export { endedAmong, findJobs, type Predecessors } from "./after.ts";
export { changeableFields, changeJob } from "./change-job.ts";
export {
  type ChangeDeps,
  type ChangeRequest,
  changedDefinition,
  manifestOf,
  openFields,
} from "./changed-definition.ts";
export { changedSpec } from "./changed-spec.ts";
export { createJobs, findPredecessors, planJobs } from "./new-jobs.ts";
export { planCluster, planQueue, requireOwner } from "./queues-and-clusters.ts";
export { scalableGroups, scaleJob } from "./scale-job.ts";
export { planJobUpdate } from "./update-job.ts";
