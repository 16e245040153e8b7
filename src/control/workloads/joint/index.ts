// Jobs that run at several parties.

export { admitWithParties } from "./admission.ts";
export { hear } from "./host.ts";
export { JointJob, type StoredJointJob } from "./joint-job.ts";
export { detach } from "./member.ts";
export { firstPart } from "./part.ts";
export { meaningOf } from "./waiting.ts";
export { hostWorkload, type JointDeps, partWorkload } from "./workload.ts";
