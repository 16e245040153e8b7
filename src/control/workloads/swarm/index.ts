// Swarms, whose members are the tasks of one job that never ends.

export { checkRoomForSwarms } from "./footprint.ts";
export { LiveSwarm } from "./live-swarm.ts";
export { swarmOffers } from "./parties.ts";
export { deleteSwarm, refuseIfBeingDeleted, scaleSwarm, sizesOfSwarm } from "./requests/actions.ts";
export { Assignments } from "./requests/assignments.ts";
export {
  type Applicant,
  admitSwarm,
  asSwarm,
  jobManifestOf,
  type PlanningDeps,
  planSwarmUpdate,
} from "./requests/declare.ts";
export { viewSwarm } from "./requests/view.ts";
export type { SwarmStepDeps } from "./step.ts";
export { Swarms } from "./swarms.ts";
export { swarmWorkload } from "./workload.ts";
