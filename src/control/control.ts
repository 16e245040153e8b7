import type { MusterError } from "../model/errors.ts";
import type { Steps } from "../runtime/steps.ts";
import type { StoredState } from "../store/store.ts";
import { Assembly, type ControlOptions, type ControlParts } from "./assemble.ts";
import { loseContact, Retention } from "./loop/index.ts";

/** The running system: takes commands and observations, runs the scheduler, and carries out what it decides. */
export class Control extends Assembly {
  #retention: Retention | undefined;

  static async start(options: ControlOptions): Promise<Control> {
    const stored = await options.store.load();
    const control = new Control(options, stored);
    const { parts, audit } = control;
    const { clock, log, committer, clusters, sharedWork: work } = parts;
    await committer.longChanges.make(load(parts, stored));
    parts.budgets.load();
    control.notifications.start();
    try {
      watchClusters(parts, stored, options.firstClusters);
      control.parties = options.parties?.(
        { clock, log, committer, audit, catalog: clusters.catalog, work },
        stored.collections,
      );
      await committer.flush();
    } catch (error) {
      await control.close();
      throw error;
    }
    if (options.retentionMs) control.#retention = new Retention(parts, options.store.oldest, options.retentionMs);
    return control;
  }

  /** Why changes are refused just now. */
  get failure(): MusterError | undefined {
    return this.parts.committer.failure;
  }

  get liveJobs(): number {
    return this.parts.jobs.size;
  }

  /** Resolves once the cluster is Running, has failed to connect, or does not exist. */
  async firstContact(name: string, signal: AbortSignal): Promise<void> {
    const { clusters, committer } = this.parts;
    const isConnecting = (): boolean => {
      const { state = "Running", problem } = clusters.get(name) ?? {};
      return state !== "Running" && !problem;
    };
    while (isConnecting() && !signal.aborted) await committer.eventAfter(committer.storedEventId, signal);
  }

  /** Leaves all work running. */
  async close(): Promise<void> {
    const { watchers, committer, jobs, cleanups, scaleUp, pastUsage, turns, attachments, swarms } = this.parts;
    this.insights.samples.stop();
    this.#retention?.close();
    this.files.collector.close();
    this.parties?.close();
    this.notifications.close();
    attachments.close();
    scaleUp.stop();
    swarms.hosting.stop();
    await watchers.close();
    this.parts.quarantines.close();
    this.parts.sampler.close();
    this.parts.forecaster.close();
    pastUsage.save();
    this.parts.budgets.close();
    await committer.close();
    for (const part of [pastUsage, turns, cleanups]) part.close();
    jobs.alarms.clear();
  }
}

/** Brings the stored state into memory. No cluster is contacted yet, and no turn is taken. */
function* load({ queues, pastUsage, clusters, jobs, swarms, cleanups }: ControlParts, stored: StoredState): Steps {
  for (const queue of stored.queues) queues.adopt(queue);
  pastUsage.load(stored, clusters.catalog);
  for (const job of stored.jobs) yield jobs.load(job, job.tasks);
  for (const { name } of stored.queues) queues.removeDrained(name);
  swarms.load(stored.collections);
  for (const cleanup of stored.cleanups) cleanups.adopt(cleanup);
  jobs.touchAll();
}

/** A new installation gets its default queue and its first clusters. */
function watchClusters(
  { clock, jobs, queues, watchers }: ControlParts,
  stored: StoredState,
  first: ControlOptions["firstClusters"],
): void {
  for (const cluster of stored.clusters) {
    loseContact(jobs, cluster.name, "has not been read since the server started");
    watchers.adopt(cluster);
  }
  if (stored.lastEventId > 0) return;
  const createdAtMs = clock.now();
  queues.put({ name: "default", spec: { weight: 1, state: "open" }, createdAtMs });
  for (const cluster of first) watchers.put({ ...cluster, createdAtMs });
}
