export { KUEUE_QUEUE } from "../dialects/queues.ts";
export type { JobKind } from "./job-kind.ts";
export { queueNamedBy } from "./queue-name.ts";
export { type PodTarget, retargetPods, withSuspend } from "./retarget.ts";
export { type PodRole, roleOfPod, rolesOf } from "./roles.ts";
export { isLeftSuspended, isSuspended, type ObjectStatus, statusOf } from "./state.ts";
export { apiVersionOf, BATCH_JOB, groupOf, JOB_KINDS, jobKindOf, POD, VOLCANO_JOB, WORKFLOW } from "./table.ts";
