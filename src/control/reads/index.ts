// Views that change nothing.

export { viewCluster, viewNode, viewQueue } from "./catalog-views.ts";
export { meterEvents } from "./event-meters.ts";
export { Forecaster, PATIENCE_MS } from "./forecaster.ts";
export { Insights } from "./insights/insights.ts";
export { type ViewDeps, viewJob } from "./job-views.ts";
export { noProspects, type ProspectDeps, type ProspectsView, prospectsOf } from "./prospects.ts";
export type { Readings, ResourceLevels } from "./readings.ts";
export { Reads } from "./reads.ts";
export { readTaskLog } from "./task-log.ts";
