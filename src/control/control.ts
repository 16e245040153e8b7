import type { ExecutorRegistry } from "../executors/registry.ts";
import type { MusterError } from "../model/errors.ts";
import { Alarms } from "../runtime/alarms.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import type { ClusterRecord } from "../store/records.ts";
import type { Snapshot, Store } from "../store/store.ts";
import { Catalog } from "./catalog.ts";
import { Cleanups } from "./clusters/cleanups.ts";
import { Clusters } from "./clusters/clusters.ts";
import type { LinkSettings } from "./clusters/link.ts";
import { loseSight } from "./clusters/observations.ts";
import { ScaleUp } from "./clusters/scale-up.ts";
import { Commands } from "./commands/commands.ts";
import { decide } from "./decide.ts";
import { isShielded } from "./jobs/eviction.ts";
import { jobIds } from "./jobs/ids.ts";
import { LiveJob } from "./jobs/live-job.ts";
import { LiveJobs } from "./jobs/live-jobs.ts";
import { trackTask } from "./jobs/moves.ts";
import { setHold } from "./jobs/progress.ts";
import { Ledger } from "./ledger.ts";
import { ObservedJob } from "./observed/observed-job.ts";
import { PastUsage } from "./past-usage.ts";
import { Queues } from "./queues.ts";
import { Reads } from "./reads/reads.ts";
import type { World } from "./world.ts";

export interface ControlOptions extends Pick<LinkSettings, "dataDir"> {
  readonly store: Store;
  readonly executors: ExecutorRegistry;
  readonly clock: Clock;
  readonly log: Logger;
  /** The clusters that a new installation starts with. */
  readonly firstClusters: readonly Pick<ClusterRecord, "name" | "spec">[];
  /** Of fair share's memory. */
  readonly halfLifeMs?: number;
  readonly newJobId?: () => string;
}

/** The running system: takes commands and observations, runs the scheduler, and carries out what it decides. */
export class Control {
  readonly commands: Commands;
  readonly reads: Reads;

  private constructor(private readonly world: World) {
    this.commands = new Commands(world);
    this.reads = new Reads(world);
  }

  static async start(options: ControlOptions): Promise<Control> {
    const snapshot = await options.store.load();
    const world = assemble(options, snapshot.lastEventId);
    restore(world, snapshot);
    if (snapshot.lastEventId === 0) {
      const createdAtMs = world.clock.now();
      world.queues.put({ name: "default", spec: { weight: 1, state: "open" }, createdAtMs });
      for (const cluster of options.firstClusters) world.clusters.put({ ...cluster, createdAtMs });
    }
    const control = new Control(world);
    await world.ledger.flush().catch(async (error: unknown) => {
      await control.close();
      throw error;
    });
    return control;
  }

  /** Why changes are refused just now. */
  get failure(): MusterError | undefined {
    return this.world.ledger.failure;
  }

  /** Resolves once the cluster is Running, has failed to connect, or does not exist. */
  async firstContact(cluster: string, signal: AbortSignal): Promise<void> {
    const { clusters, ledger } = this.world;
    for (let link = clusters.link(cluster); link && !link.executor && !link.problem && !signal.aborted; ) {
      await ledger.eventAfter(ledger.storedEventId, signal);
      link = clusters.link(cluster);
    }
  }

  /** Leaves all work running. */
  async close(): Promise<void> {
    const { clusters, ledger, jobs, cleanups, scaleUp, pastUsage, nextPass } = this.world;
    scaleUp.stop();
    await clusters.close();
    pastUsage.save();
    await ledger.close();
    pastUsage.close();
    nextPass.clear();
    jobs.alarms.clear();
    cleanups.close();
  }
}

function assemble(options: ControlOptions, lastEventId: number): World {
  const { store, clock, log, executors, newJobId = jobIds() } = options;
  const catalog = new Catalog(executors);
  const ledger = new Ledger({ store, clock, log, lastEventId, decide: () => decide(world) });
  const jobs = new LiveJobs(clock, ledger);
  const scheduler = new Scheduler({ halfLifeMs: options.halfLifeMs, isShielded: (hold) => isShielded(world, hold) });
  // The parts refer to each other through the world, so it exists before they do.
  const world = {
    clock,
    log,
    newJobId,
    ledger,
    jobs,
    history: store.history,
    get scheduler() {
      scheduler.setTime(clock.now());
      return scheduler;
    },
  } as World;
  return Object.assign(world, {
    queues: new Queues(world, catalog.queues),
    clusters: new Clusters(world, catalog, { dataDir: options.dataDir, installation: store.installation }),
    cleanups: new Cleanups(world),
    scaleUp: new ScaleUp(world),
    pastUsage: new PastUsage(world),
    nextPass: new Alarms<"pass">(clock, () => ledger.wake()),
  });
}

/** Usage is never stored: it is counted again from the tasks that have a node. */
function restore(world: World, snapshot: Snapshot): void {
  for (const queue of snapshot.queues) world.queues.adopt(queue);
  for (const usage of snapshot.usage) world.pastUsage.restore(usage);
  for (const stored of snapshot.jobs) {
    const job = stored.definition.source ? new ObservedJob(stored) : new LiveJob(stored);
    world.jobs.add(job);
    for (const record of stored.tasks) {
      const task = trackTask(world, job, record);
      const shape = job.shapes[task.group];
      if (record.node !== undefined && shape) setHold(world, task, record.node, shape);
    }
  }
  for (const cleanup of snapshot.cleanups) world.cleanups.adopt(cleanup);
  for (const cluster of snapshot.clusters) {
    loseSight(world, cluster.name, "has not been read since the server started");
    world.clusters.adopt(cluster);
  }
}
