import type { ExecutorRegistry } from "../executors/registry.ts";
import type { MusterError } from "../model/errors.ts";
import { Alarms } from "../runtime/alarms.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import type { Keyring } from "../store/callers.ts";
import { DECLARED } from "../store/declared.ts";
import type { ClusterRecord } from "../store/records.ts";
import { RESTORE } from "../store/restore.ts";
import { SESSIONS } from "../store/session-record.ts";
import type { Snapshot, Store } from "../store/store.ts";
import { TOKENS } from "../store/token-record.ts";
import { Audit } from "./access/audit.ts";
import { Sessions } from "./access/sessions.ts";
import { Tokens } from "./access/tokens.ts";
import { Catalog } from "./clusters/catalog.ts";
import { Cleanups } from "./clusters/cleanups.ts";
import { Clusters } from "./clusters/clusters.ts";
import { Commands } from "./commands/commands.ts";
import { Confirmations } from "./commands/confirmations.ts";
import { DeclaredObjects } from "./declared/declared-objects.ts";
import { Attachments } from "./jobs/attachments.ts";
import { isShielded } from "./jobs/eviction.ts";
import { jobIds } from "./jobs/ids.ts";
import { LiveJobs } from "./jobs/jobs.ts";
import { LiveJob } from "./jobs/live-job.ts";
import { trackTask } from "./jobs/moves.ts";
import { setHold } from "./jobs/progress.ts";
import { Queues } from "./jobs/queues.ts";
import { ScaleUp } from "./jobs/scale-up.ts";
import { Ledger, type LedgerOptions } from "./kernel/committer.ts";
import { meterCommits, meterEvents } from "./kernel/meters.ts";
import type { LinkSettings } from "./loop/cluster-watcher.ts";
import { loseSight } from "./loop/observations.ts";
import { PastUsage } from "./loop/past-usage.ts";
import { Retention } from "./loop/retention.ts";
import { decide } from "./loop/turn.ts";
import type { Parties } from "./parties/port.ts";
import { Insights } from "./reads/insights/insights.ts";
import { Reads } from "./reads/reads.ts";
import { Restore } from "./restore/restore.ts";
import { ObservedJob } from "./workloads/pods/observed-job.ts";
import { Assignments } from "./workloads/swarm/requests/assignments.ts";
import { Swarms } from "./workloads/swarm/swarms.ts";
import type { World } from "./world.ts";

export interface ControlOptions extends Pick<LinkSettings, "dataDir"> {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly executors: ExecutorRegistry;
  readonly clock: Clock;
  readonly log: Logger;
  /** The clusters that a new installation starts with. */
  readonly firstClusters: readonly Pick<ClusterRecord, "name" | "spec">[];
  /** Of fair share's memory. */
  readonly halfLifeMs?: number;
  /** How long history is kept; default: for ever. */
  readonly retentionMs?: number;
  readonly auditRetentionMs?: number;
  /** Where a swarm's members on this machine can read the server's address. */
  readonly urlFile?: string;
  readonly newJobId?: () => string;
  /** Makes the port to other parties, once the stored jobs are live again. */
  readonly parties?: (world: World, snapshot: Snapshot) => Parties;
  readonly confirmLead?: World["confirmLead"];
  readonly meters?: World["meters"];
  readonly reserve?: LedgerOptions["reserve"];
}

/** The running system: takes commands and observations, runs the scheduler, and carries out what it decides. */
export class Control {
  readonly commands: Commands;
  readonly reads: Reads;
  readonly assignments: Assignments;
  readonly insights: Insights;
  readonly sessions: Sessions;
  readonly tokens: Tokens;
  readonly audit: Audit;
  readonly confirmations: Confirmations;
  #retention: Retention | undefined;

  private constructor(
    private readonly world: World,
    snapshot: Snapshot,
  ) {
    this.commands = new Commands(world);
    this.reads = new Reads(world);
    this.assignments = new Assignments(world);
    this.insights = new Insights(world, snapshot.shelves);
    this.sessions = new Sessions(world, snapshot.shelves.all(SESSIONS));
    this.tokens = new Tokens(world, snapshot.shelves.all(TOKENS));
    this.audit = world.audit;
    this.confirmations = new Confirmations(world, this.tokens);
  }

  static async start(options: ControlOptions): Promise<Control> {
    const snapshot = await options.store.load();
    const world = assemble(options, snapshot);
    if (world.meters) meterEvents(world, world.meters);
    load(world, snapshot);
    if (snapshot.lastEventId === 0) {
      const createdAtMs = world.clock.now();
      world.queues.put({ name: "default", spec: { weight: 1, state: "open" }, createdAtMs });
      for (const cluster of options.firstClusters) world.clusters.put({ ...cluster, createdAtMs });
    }
    const control = new Control(world, snapshot);
    try {
      Object.assign(world, { parties: options.parties?.(world, snapshot) });
      await world.ledger.flush();
    } catch (error) {
      await control.close();
      throw error;
    }
    if (options.retentionMs) control.#retention = new Retention(world, options.store.oldest, options.retentionMs);
    return control;
  }

  /** Why changes are refused just now. */
  get failure(): MusterError | undefined {
    return this.world.ledger.failure;
  }

  get liveJobs(): number {
    return this.world.jobs.size;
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
    this.insights.samples.stop();
    this.#retention?.close();
    this.world.parties?.close();
    this.world.attachments.close();
    scaleUp.stop();
    this.world.swarms.hosting.stop();
    await clusters.close();
    pastUsage.save();
    await ledger.close();
    pastUsage.close();
    nextPass.clear();
    jobs.alarms.clear();
    cleanups.close();
  }
}

function assemble(options: ControlOptions, { lastEventId, lastAuditId, shelves }: Snapshot): World {
  const { store, clock, log, executors, meters, newJobId = jobIds() } = options;
  const catalog = new Catalog(executors);
  const ledger = new Ledger({
    store: meterCommits(store, meters),
    clock,
    log,
    lastEventId,
    reserve: options.reserve,
    decide: () => decide(world),
  });
  const jobs = new LiveJobs(clock, ledger);
  const scheduler = new Scheduler({ halfLifeMs: options.halfLifeMs, isShielded: (hold) => isShielded(world, hold) });
  // The parts refer to each other through the world, so it exists before they do.
  const world = {
    clock,
    log,
    newJobId,
    confirmLead: options.confirmLead,
    meters,
    ledger,
    jobs,
    history: store.history,
    keyring: options.keyring,
    get scheduler() {
      scheduler.setTime(clock.now());
      return scheduler;
    },
  } as World;
  return Object.assign(world, {
    audit: new Audit(world, lastAuditId, options.auditRetentionMs),
    queues: new Queues(world, catalog.queues),
    clusters: new Clusters(world, catalog, {
      dataDir: options.dataDir,
      installation: store.installation,
      epoch: store.epoch,
    }),
    declared: new DeclaredObjects(world),
    swarms: new Swarms(world, options.urlFile),
    cleanups: new Cleanups(world),
    attachments: new Attachments(world),
    scaleUp: new ScaleUp(world),
    restore: new Restore(world, shelves.all(RESTORE)[0]),
    pastUsage: new PastUsage(world),
    nextPass: new Alarms<"pass">(clock, () => ledger.wake()),
  });
}

/** Usage is never stored: it is counted again from the tasks that have a node. */
function load(world: World, snapshot: Snapshot): void {
  for (const queue of snapshot.queues) world.queues.adopt(queue);
  for (const usage of snapshot.usage) world.pastUsage.restore(usage);
  for (const stored of snapshot.jobs) {
    const job = stored.definition.source ? new ObservedJob(stored) : new LiveJob(stored);
    world.jobs.add(job);
    for (const record of stored.tasks) {
      if (record.party !== undefined) continue;
      const task = trackTask(world, job, record);
      const shape = job.shapes[task.group];
      if (record.node !== undefined && shape) setHold(world, task, record.node, shape);
    }
  }
  for (const { name } of snapshot.queues) world.queues.removeDrained(name);
  for (const record of snapshot.shelves.all(DECLARED)) world.declared.adopt(record);
  world.swarms.restore(snapshot.shelves);
  for (const cleanup of snapshot.cleanups) world.cleanups.adopt(cleanup);
  for (const cluster of snapshot.clusters) {
    loseSight(world, cluster.name, "has not been read since the server started");
    world.clusters.adopt(cluster);
  }
}
