import type { Alarms } from "../runtime/alarms.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Scheduler } from "../scheduler/scheduler.ts";
import type { Keyring } from "../store/callers.ts";
import type { History } from "../store/history.ts";
import type { Audit } from "./access/audit.ts";
import type { Cleanups } from "./clusters/cleanups.ts";
import type { Clusters } from "./clusters/clusters.ts";
import type { DeclaredObjects } from "./declared/declared-objects.ts";
import type { Attachments } from "./jobs/attachments.ts";
import type { LiveJobs } from "./jobs/jobs.ts";
import type { Queues } from "./jobs/queues.ts";
import type { ScaleUp } from "./jobs/scale-up.ts";
import type { Ledger } from "./kernel/committer.ts";
import type { Meters } from "./kernel/meters.ts";
import type { PastUsage } from "./loop/past-usage.ts";
import type { Parties } from "./parties/port.ts";
import type { Restore } from "./restore/restore.ts";
import type { Swarms } from "./workloads/swarm/swarms.ts";

export type { Actor } from "./access/actor.ts";

/**
 * Live state. It is changed without awaiting, and every change is told to the ledger, so each commit holds a state
 * that really was.
 */
export interface World {
  readonly clock: Clock;
  readonly log: Logger;
  readonly newJobId: () => string;
  /** Where another replica could take over: throws unless it is sure that none has. */
  readonly confirmLead?: () => Promise<void>;
  readonly meters?: Meters;
  readonly ledger: Ledger;
  readonly history: History;
  readonly keyring: Keyring;
  readonly audit: Audit;
  /** Each use tells it the time. */
  readonly scheduler: Scheduler;
  readonly pastUsage: PastUsage;
  readonly nextPass: Alarms<"pass">;
  readonly jobs: LiveJobs;
  readonly swarms: Swarms;
  readonly queues: Queues;
  readonly clusters: Clusters;
  readonly declared: DeclaredObjects;
  readonly cleanups: Cleanups;
  readonly attachments: Attachments;
  readonly scaleUp: ScaleUp;
  readonly restore: Restore;
  /** Absent where control runs by itself, and then no job is joint. */
  readonly parties?: Parties;
}
