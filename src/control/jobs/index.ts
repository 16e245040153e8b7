// Jobs and tasks of any kind: their records, transitions, demands and launches.

export { judge, withUnseenDevices } from "./acceptance.ts";
export {
  admit,
  checkClusterNames,
  checkQueueExists,
  checkWarning,
  inItsQueue,
  keptCaller,
  placed,
  whyNot,
  withLimits,
} from "./admission.ts";
export { Attachments, requireMayAttach } from "./attachments.ts";
export { backOff, noteRefusal } from "./backoff.ts";
export type { Holding } from "./census.ts";
export { checkGangTimeout, checkStuckTasks, PENDING_TTL } from "./deadlines.ts";
export { demandOf, shapesOn, whyNotServed } from "./demand.ts";
export { dependencyEnded, dependencyStarted, isMet, whyAwaiting } from "./dependencies.ts";
export { Eraser, remainsOf } from "./erase.ts";
export type { PlannedJob } from "./first-record.ts";
export type { IsDue, PlannedChange } from "./hooks.ts";
export { describeTasks, unmadeIndexes } from "./indexes.ts";
export { Jobs } from "./jobs.ts";
export { dropKeptLimits, keepResources, keepTimeLimit, noteKeptLimit } from "./kept-terms.ts";
export { groupSpecOf, placeOf } from "./launch.ts";
export { type JobContext, LiveJob, type LiveTask } from "./live-job.ts";
export { refOf, taskName } from "./live-task.ts";
export { JobLookup } from "./lookup.ts";
export { type Level, MeasuredStep, stepFor } from "./measured-step.ts";
export { carriedBy, findClass, takeClass, withClass } from "./priority-class.ts";
export { withoutQueueDefaults, withQueueDefaults } from "./queue-defaults.ts";
export { isTakenIn, Queues } from "./queues.ts";
export { ScaleUp } from "./scale-up.ts";
export { addedTolerations, gpuModelsOf } from "./shapes.ts";
export { detachRows, digestRows, requireRows } from "./sweep-rows.ts";
export { areSameCounts, countTasks, recount, stateOfUnmade } from "./task-counts.ts";
export {
  endTask,
  failureOf,
  moveToFinal,
  noteFailedTask,
  noteStart,
  noteWaiting,
  resumeTasks,
  UNHURRIED_MS,
  whyFailed,
} from "./task-progress.ts";
export { checkTimeLimit, isWarned } from "./time-limit.ts";
export { keptNear, type Near, nearTo } from "./topology.ts";
export {
  abandonTask,
  failJob,
  giveUpOn,
  isReachable,
  killJob,
  queued,
  releaseHold,
  resumeJob,
  runJob,
  startOver,
  startUnlessWaiting,
  stopMore,
  stopTasks,
  suspendJob,
} from "./transitions.ts";
export { collectLater } from "./ttl.ts";
export { type DemandDeps, updateDemand } from "./update-demand.ts";
export { usageOf } from "./usage.ts";
export { footprintOfJob, type Growth, type JobLimits, UserLimits } from "./user-limits.ts";
export type { AnyObservation, Workload } from "./workload.ts";
export { outputSourceOf, workspaceOf } from "./workspace.ts";
