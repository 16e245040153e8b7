// What is known of clusters and queues, and the way to call an executor. It knows nothing of jobs.

export { Catalog } from "./catalog.ts";
export { Cleanups } from "./cleanups.ts";
export { Clusters } from "./clusters.ts";
export { Connection, type ConnectionDeps, type Operation } from "./connection.ts";
export { fitConvertedQueues } from "./converted-queues.ts";
export { LiveCluster } from "./live-cluster.ts";
export { whyNotAdmitted, whyNotSelected } from "./namespaces.ts";
export { isDrained, type KnownNode } from "./nodes.ts";
export { nameIfAny, placeInQueue, type Source, whyUnplaced } from "./placement.ts";
export { queuesCalled } from "./queue-names.ts";
