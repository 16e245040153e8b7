// Checks changes against a draft of the catalog, so that a call can be refused as a whole.

export { createJobs, findPredecessors, type Predecessors, planJobs } from "./new-jobs.ts";
export { planCluster, planQueue, requireOwner } from "./queues-and-clusters.ts";
export { planJobUpdate, scaleJob } from "./update-job.ts";
