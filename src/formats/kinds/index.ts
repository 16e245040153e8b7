export { KUEUE_QUEUE } from "../dialects/queues.ts";
export { withDescribed } from "./described.ts";
export { ALL, type AskedGang, followersOf, gangAskedBy, gangOfRole, isStaged, neededOf } from "./gangs.ts";
export type { JobKind } from "./job-kind.ts";
export { queueNamedBy } from "./queue-name.ts";
export { innerMetadataOf, overridesOf, type PodTarget, podSitesOf, retargetPods, withSuspend } from "./retarget.ts";
export { type PodRole, roleOfPod, rolesOf, templateOf } from "./roles.ts";
export {
  failsOnPodLoss,
  finishedPodsOf,
  hasEnded,
  isLeftSuspended,
  isSuspended,
  type ObjectStatus,
  statusOf,
} from "./state.ts";
export {
  apiVersionOf,
  BATCH_JOB,
  groupOf,
  JOB_KINDS,
  JOB_SET,
  type JobKinds,
  jobKindOf,
  POD,
  VOLCANO_JOB,
} from "./table.ts";
