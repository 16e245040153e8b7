// Everything here is a promise to users' programs, so it is only the client and the executor contract.
export { MusterClient } from "./client/client.ts";
export { followAssignments } from "./client/member.ts";
export type * from "./executors/contract.ts";
export { MusterError } from "./model/errors.ts";
export type { Cluster, ClusterManifest } from "./model/schemas/cluster.ts";
export type { Event } from "./model/schemas/event.ts";
export type { Job, JobManifest } from "./model/schemas/job.ts";
export type { JobChange } from "./model/schemas/job-change.ts";
export type { Node } from "./model/schemas/node.ts";
export type { Queue, QueueManifest } from "./model/schemas/queue.ts";
export type { Explanation, Forecast } from "./model/schemas/requests.ts";
export type { Assignment, Swarm, SwarmManifest } from "./model/schemas/swarm.ts";
export type { Task } from "./model/schemas/task.ts";
