import { Audit } from "../auth/audit.ts";
import { Sessions } from "../auth/sessions.ts";
import { Tokens } from "../auth/tokens.ts";
import type { ExecutorRegistry } from "../executors/registry.ts";
import { jobIds } from "../runtime/job-ids.ts";
import type { Steps } from "../runtime/steps.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import type { Allocation } from "../scheduler/types.ts";
import type { Collections } from "../store/collections.ts";
import { Committer } from "../store/committer.ts";
import { DECLARED } from "../store/declared.ts";
import { lastNumberIn } from "../store/job-numbers.ts";
import { PLACES } from "../store/places.ts";
import { Readers } from "../store/readers.ts";
import type { ClusterRecord } from "../store/records.ts";
import { RESTORE } from "../store/restore.ts";
import { SESSIONS } from "../store/session-record.ts";
import type { Store, StoredState } from "../store/store.ts";
import { TOKENS } from "../store/token-record.ts";
import { TRACK_RECORDS } from "../store/track-record.ts";
import type { Reserve } from "../store/wal-reserve.ts";
import { Budgets } from "./budgets/index.ts";
import { Catalog, Cleanups, Clusters, type Connection } from "./clusters/index.ts";
import { Commands, Confirmations, type PartyServices, SharedWork } from "./commands/index.ts";
import { DeclaredObjects, DeclaredRecords } from "./declared/index.ts";
import { type FileDeps, Files } from "./files/index.ts";
import { Quarantines, Sampler } from "./health/index.ts";
import { Attachments, Eraser, type JobLimits, JobLookup, Jobs, Queues, ScaleUp, UserLimits } from "./jobs/index.ts";
import { type Kernel, meterCommits, withClock } from "./kernel/index.ts";
import { ClusterWatchers, PastUsageSaver, PlaceSaver, Turns } from "./loop/index.ts";
import { type NotificationOptions, Notifications } from "./notifications/index.ts";
import type { Parties } from "./parties/index.ts";
import { Forecaster, Insights, meterEvents, Reads } from "./reads/index.ts";
import { Restore } from "./restore/index.ts";
import { workloadsByKind } from "./workloads/registry.ts";
import { Assignments, Swarms } from "./workloads/swarm/index.ts";

export interface ControlOptions
  extends Pick<Kernel, "clock" | "log" | "keyring" | "meters">,
    Pick<FileDeps, "blobs" | "fileLimits" | "whyNoFiles">,
    NotificationOptions {
  readonly store: Store;
  readonly executors: ExecutorRegistry;
  readonly dataDir: (cluster: string) => string;
  /** The clusters that a new installation starts with. */
  readonly firstClusters: readonly Pick<ClusterRecord, "name" | "spec">[];
  /** How long it takes for past usage to count half as much in fair share. */
  readonly halfLifeMs?: number;
  /** How long history is kept. The default is for ever. */
  readonly retentionMs?: number;
  readonly auditRetentionMs?: number;
  /** The default is no limit. */
  readonly jobLimits?: JobLimits;
  /** Where a swarm's members on this machine can read the server's address. */
  readonly urlFile?: string;
  readonly newJobId?: () => string;
  /** Makes the port to other parties, once the stored jobs are live again. */
  readonly parties?: (services: PartyServices, stored: Collections) => Parties;
  readonly confirmLead?: () => Promise<void>;
  readonly reserve?: Reserve;
}

/** The parts that `Control` loads, starts and closes. */
export interface ControlParts extends Kernel {
  readonly clusters: Clusters;
  readonly cleanups: Cleanups;
  readonly jobs: Jobs;
  readonly queues: Queues;
  readonly eraser: Eraser;
  readonly scaleUp: ScaleUp;
  readonly attachments: Attachments;
  readonly quarantines: Quarantines;
  readonly sampler: Sampler;
  readonly forecaster: Forecaster;
  readonly swarms: Swarms;
  readonly watchers: ClusterWatchers;
  readonly pastUsage: PastUsageSaver;
  readonly budgets: Budgets;
  readonly turns: Turns;
  readonly sharedWork: SharedWork;
}

/** Makes control's parts, each after those that it needs. Nothing is loaded, and nothing has begun. */
export class Assembly {
  readonly commands: Commands;
  readonly reads: Reads;
  readonly insights: Insights;
  readonly files: Files;
  readonly assignments: Assignments;
  readonly confirmations: Confirmations;
  readonly sessions: Sessions;
  readonly tokens: Tokens;
  readonly audit: Audit;
  readonly notifications: Notifications;
  protected readonly parts: ControlParts;
  protected parties: Parties | undefined;

  protected constructor(options: ControlOptions, { lastEventId, lastAuditId, collections }: StoredState) {
    const { store, clock, log, keyring, meters, reserve, newJobId = jobIds() } = options;
    const decide = (): Steps<boolean> => turns.take();
    const isCatchingUp = (): boolean => turns.isCatchingUp;
    const committer = new Committer({
      store: meterCommits(store, meters),
      clock,
      log,
      lastEventId,
      reserve,
      decide,
      isCatchingUp,
    });
    const isPreemptedLast = (allocation: Allocation): boolean =>
      jobs.byAllocation.get(allocation)?.isPreemptedLast ?? false;
    const scheduler = withClock(new Scheduler({ halfLifeMs: options.halfLifeMs, isPreemptedLast }), clock);
    const readers = new Readers(store.forReads, clock);
    const kernel: Kernel = { clock, log, committer, history: store.history, readers, keyring, scheduler, meters };
    const audit = new Audit(kernel, lastAuditId, options.auditRetentionMs);

    const catalog = new Catalog(options.executors);
    const clusters = new Clusters(committer, catalog);
    const cleanups = new Cleanups({ ...kernel, clusters });

    const userLimits = new UserLimits({ committer, jobLimits: options.jobLimits }, collections);
    const jobs: Jobs = new Jobs({ ...kernel, clusters, userLimits, newJobId }, lastNumberIn(collections));
    const lookup = new JobLookup({ ...kernel, jobs });
    const core = { ...kernel, catalog, clusters, cleanups, jobs, lookup };
    const queues = new Queues(core, catalog.queues);
    const files = new Files({ ...options, ...core });
    const eraser = new Eraser({
      ...core,
      erased: () => files.collector.wake(),
      needsTrimming: (job) => store.needsTrimming(job),
    });
    const scaleUp = new ScaleUp(core);
    const attachments = new Attachments(core);
    const quarantines = new Quarantines(core, collections.all(TRACK_RECORDS));
    const sampler = new Sampler(core);
    const restore = new Restore(core, collections.all(RESTORE)[0]);

    const pastUsage = new PastUsageSaver(core);
    const places = new PlaceSaver(core, collections.all(PLACES));
    const budgets = new Budgets(core);
    const turns: Turns = new Turns({ ...core, queues, eraser, scaleUp, pastUsage, places, budgets, quarantines });
    const connected = ({ cluster, executor }: Connection, signal: AbortSignal): void => {
      cleanups.resume(cluster);
      attachments.renewAll();
      declaredObjects.follow(cluster, executor, signal);
      if (executor.measure) sampler.start();
      if (executor.autoscaling) scaleUp.start();
    };
    const watchers = new ClusterWatchers({ ...options, ...core, files, restore, quarantines, connected });

    const parties = (): Parties | undefined => this.parties;
    const swarms = new Swarms({ ...core, parties }, options.urlFile);
    const work = {
      ...core,
      files,
      queues,
      eraser,
      scaleUp,
      attachments,
      restore,
      swarms,
      parties,
      budgets,
      quarantines,
      sampler,
      forecaster: new Forecaster(kernel),
      channels: options.channels,
    };
    jobs.workloads.register(workloadsByKind(work));

    const declared = new DeclaredRecords(core, collections.all(DECLARED));
    const declaredObjects: DeclaredObjects = new DeclaredObjects({ ...work, declared });
    if (meters) meterEvents(committer, jobs, meters);
    this.audit = audit;
    this.files = files;
    this.notifications = new Notifications({ ...options, ...work }, collections);
    this.tokens = new Tokens({ clock, committer, audit }, collections.all(TOKENS));
    this.sessions = new Sessions(kernel, collections.all(SESSIONS));
    this.commands = new Commands({ ...work, watchers, declared, declaredObjects, audit });
    this.reads = new Reads({ ...work, audit });
    this.insights = new Insights(work, collections);
    this.assignments = new Assignments(swarms);
    this.confirmations = new Confirmations({ ...work, audit }, this.tokens);
    this.parts = { ...work, watchers, pastUsage, turns, sharedWork: new SharedWork(work) };
  }
}
