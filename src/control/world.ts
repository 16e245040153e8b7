import type { Alarms } from "../runtime/alarms.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Scheduler } from "../scheduler/scheduler.ts";
import type { History } from "../store/history.ts";
import type { Cleanups } from "./clusters/cleanups.ts";
import type { Clusters } from "./clusters/clusters.ts";
import type { ScaleUp } from "./clusters/scale-up.ts";
import type { LiveJobs } from "./jobs/live-jobs.ts";
import type { Ledger } from "./ledger.ts";
import type { PastUsage } from "./past-usage.ts";
import type { Queues } from "./queues.ts";

/**
 * Live state. It is changed without awaiting, and every change is told to the ledger, so each commit holds a state
 * that really was.
 */
export interface World {
  readonly clock: Clock;
  readonly log: Logger;
  readonly newJobId: () => string;
  readonly ledger: Ledger;
  readonly history: History;
  /** Each use tells it the time. */
  readonly scheduler: Scheduler;
  readonly pastUsage: PastUsage;
  readonly nextPass: Alarms<"pass">;
  readonly jobs: LiveJobs;
  readonly queues: Queues;
  readonly clusters: Clusters;
  readonly cleanups: Cleanups;
  readonly scaleUp: ScaleUp;
}

/** Who asks. */
export interface Actor {
  readonly user: string;
  readonly isAdmin: boolean;
  readonly onOwnMachine: boolean;
}
