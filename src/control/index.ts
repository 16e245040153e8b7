// All that control publishes. No other module may import any of its other files.

export type { ControlOptions } from "./assemble.ts";
export { Catalog } from "./clusters/index.ts";
export { type Exec, type PartyServices, type PortForward, SharedWork, type Submission } from "./commands/index.ts";
export { Control } from "./control.ts";
export type { JobLimits } from "./jobs/index.ts";
export { admit, checkQueueExists } from "./jobs/index.ts";
export type { Meters } from "./kernel/index.ts";
export type { DeliveryFault, Sender } from "./notifications/index.ts";
export {
  asCode,
  type Part,
  type Parties,
  type PartObstacle,
  type RemoteTask,
  type SharedManifest,
  type SharedPlan,
  type SharedSwarm,
} from "./parties/index.ts";
export type { Readings, ResourceLevels } from "./reads/index.ts";
export { meaningOf } from "./workloads/joint/index.ts";
export { jobManifestOf, swarmOffers } from "./workloads/swarm/index.ts";
