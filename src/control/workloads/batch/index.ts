// Gangs and arrays whose tasks Muster starts itself.

export { attend, checkAttachable } from "./interactive.ts";
export { adoptJob, releaseJob, stepRestored } from "./restored.ts";
export { withStandbys } from "./standbys/workload.ts";
export type { BatchDeps, StartBarrier } from "./starting.ts";
export { stepBatch } from "./steps.ts";
export { mayRequeue } from "./tries.ts";
export { batchWorkload } from "./workload.ts";
