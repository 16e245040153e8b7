// The clock, the committer, the scheduler and the like, which every other layer stands on.

export { type Kernel, withClock } from "./kernel.ts";
export { type Meters, meterCommits } from "./meters.ts";
