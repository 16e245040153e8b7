// Jobs, queues and swarms that are objects in a cluster.

export { DeclaredObjects } from "./declared-objects.ts";
export { DeclaredRecords } from "./declared-records.ts";
