// The control loop: turns, and the watching of clusters.

export { ClusterWatchers } from "./cluster-watchers.ts";
export { loseContact } from "./observations.ts";
export { PastUsageSaver } from "./past-usage.ts";
export { PlaceSaver } from "./places.ts";
export { Retention } from "./retention.ts";
export { Turns } from "./turn.ts";
