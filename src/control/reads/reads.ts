import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import { MusterError } from "../../model/errors.ts";
import { parseNumber } from "../../model/job-numbers.ts";
import { JOB_STATE_GROUPS, JOB_STATES } from "../../model/lifecycles/job.ts";
import { parseStates } from "../../model/paging.ts";
import { lineage } from "../../model/queue-path.ts";
import type { Cluster } from "../../model/schemas/cluster.ts";
import type { Event } from "../../model/schemas/event.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { Node } from "../../model/schemas/node.ts";
import type { Queue } from "../../model/schemas/queue.ts";
import type * as api from "../../model/schemas/requests.ts";
import type { Swarm } from "../../model/schemas/swarm.ts";
import type { Task } from "../../model/schemas/task.ts";
import { parseSelector, selects } from "../../model/selector.ts";
import { parseSince } from "../../model/time.ts";
import { quote } from "../../model/wording.ts";
import type { FoundJob } from "../../store/job-rows.ts";
import { fillPage, fillPageByName, sliceFor, storedEntries, withPosition } from "../../store/pages.ts";
import type { EventRecord } from "../../store/records.ts";
import { isQueueAdmin, requireManager } from "../access/index.ts";
import type { LiveCluster } from "../clusters/index.ts";
import { type JobLookup, requireMayAttach } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { type Swarms, viewSwarm } from "../workloads/swarm/index.ts";
import { viewCluster, viewNode, viewQueue } from "./catalog-views.ts";
import { findTask } from "./find-task.ts";
import { briefly, type ViewDeps, viewEvent, viewFound, viewJob, viewTask } from "./job-views.ts";
import { type LogDeps, type LogStream, openLogs } from "./logs.ts";
import { explain } from "./prospects.ts";
import { type InReading, readFor } from "./reading.ts";
import { eventsFor, tasksFor } from "./redaction.ts";
import { listTasks } from "./task-list.ts";
import { EventFeed } from "./watches/event-feed.ts";
import type { ShownEvent } from "./watches/shared-event.ts";

interface Watch {
  /** The id of the event after which the watch begins. */
  readonly cursor: number;
  /** Passes on each batch of events, until the watch is over. */
  readonly relay: (take: (events: ShownEvent[]) => Promise<void>) => Promise<void>;
}

interface ReadsDeps extends ViewDeps, Omit<LogDeps, "feed">, Pick<Kernel, "clock" | "readers"> {
  readonly lookup: JobLookup;
  readonly swarms: Swarms;
  readonly audit: Audit;
}

/**
 * The queries that users can make. Jobs and tasks are read from the store, so what is shown is never taken back. A
 * query stops once its `signal` aborts.
 */
export class Reads {
  readonly #feed: EventFeed;

  constructor(private readonly deps: ReadsDeps) {
    this.#feed = new EventFeed(deps);
  }

  job(actor: Actor, reference: string, signal?: AbortSignal): Promise<Job> {
    return this.#readStored(actor, signal, async (deps) => {
      const found = await deps.lookup.require(actor, reference);
      const [stored = found] = await deps.history.jobsById([found.record.id], "outline");
      if (stored.record.state === "Accepted") await deps.forecaster.refresh();
      return viewFound(deps, actor, stored);
    });
  }

  jobs(actor: Actor, query: api.JobQuery, signal?: AbortSignal): Promise<api.Page<Job>> {
    return this.#readStored(actor, signal, async (deps) => {
      const { name, search, queue, node } = query;
      const filter = {
        ...sliceFor(query),
        name,
        numbers: query.numbers?.split(",").map(Number),
        search,
        queue,
        node,
        withoutSwarms: true,
        owner: query.owner ?? (query.allUsers ? undefined : actor.user),
        states: parseStates(query.state, JOB_STATES, JOB_STATE_GROUPS),
        labels: parseSelector(query.label),
        sinceMs: parseSince(query.since, deps.clock.now()),
      };
      let refreshed: Promise<void> | undefined;
      const view = async (job: FoundJob): Promise<Job> => {
        if (job.record.state === "Accepted") refreshed ??= deps.forecaster.refresh();
        await refreshed;
        return query.brief ? briefly(viewJob(deps, actor, job)) : viewFound(deps, actor, job);
      };
      const entries = storedEntries(deps.history.scanJobs(filter, "outline"), ({ record }) => record.arrival, view);
      const page = await fillPage(deps.pace, query.limit, entries);
      return withPosition(page, query, deps.history.jobKeys(filter), (key) => key >= (filter.cursor ?? Infinity));
    });
  }

  explain(actor: Actor, reference: string, signal?: AbortSignal): Promise<api.Explanation> {
    return this.#readStored(actor, signal, async (deps) =>
      explain(deps, actor, await deps.lookup.require(actor, reference)),
    );
  }

  async task(actor: Actor, id: string, signal?: AbortSignal): Promise<Task> {
    const [record] = await readFor(this.deps, actor, signal, async (deps) => {
      const found = await findTask(deps, id);
      return tasksFor(deps, actor, found ? [found] : []);
    });
    if (record) return viewTask(record);
    if (parseNumber(id)) {
      const advice = "a task of a job with no indexes is written JOBNUMBER_INDEX";
      throw new MusterError("NotFound", `no task has the number ${id}; ${advice}`);
    }
    throw new MusterError("NotFound", `no task has the id ${quote(id)}; ids are JOB-GROUP-INDEX-ATTEMPT`);
  }

  tasks(actor: Actor, query: api.TaskQuery, signal?: AbortSignal): Promise<api.Page<Task>> {
    return this.#readStored(actor, signal, async (deps) =>
      listTasks(deps, actor, { ...query, job: await jobIdOf(deps, actor, query.job) }),
    );
  }

  events(actor: Actor, query: api.EventQuery, signal?: AbortSignal): Promise<api.Page<Event>> {
    return this.#readStored(actor, signal, async (deps) => {
      const { kind, name } = query;
      const sinceMs = parseSince(query.since, deps.clock.now());
      const filter = { job: await jobIdOf(deps, actor, query.job), kind, name, sinceMs, ...sliceFor(query) };
      async function* batches(): AsyncGenerator<EventRecord[]> {
        for await (const batch of deps.history.scanEvents(filter, "desc")) yield eventsFor(deps, actor, batch);
      }
      const entries = storedEntries(batches(), ({ id }) => id, viewEvent);
      const page = await fillPage(deps.pace, query.limit, entries);
      return withPosition(page, query, deps.history.eventKeys(filter), (key) => key >= (filter.cursor ?? Infinity));
    });
  }

  swarm(actor: Actor, name: string, { brief }: { brief?: boolean } = {}): Promise<Swarm> {
    return this.#readStored(actor, undefined, async (deps) => viewSwarm(deps, actor, deps.swarms.require(name), brief));
  }

  swarms(actor: Actor, query: api.SwarmQuery, signal?: AbortSignal): Promise<api.Page<Swarm>> {
    return this.#readStored(actor, signal, (deps) => {
      const { queue, brief } = query;
      const terms = parseSelector(query.label);
      const chosen = [...deps.swarms.byName].filter(
        ([, { record, job }]) =>
          selects(terms, record.labels) && (queue === undefined || lineage(job.record.queue).includes(queue)),
      );
      return fillPageByName(deps.pace, query, chosen, (swarm) => viewSwarm(deps, actor, swarm, brief));
    });
  }

  queue(name: string): Queue {
    return viewQueue(this.deps, name);
  }

  queues(actor: Actor, query: api.LabelQuery, signal?: AbortSignal): Promise<api.Page<Queue>> {
    return readFor(this.deps, actor, signal, (deps) => {
      const { queues } = deps.catalog;
      const terms = parseSelector(query.label);
      const chosen = [...queues].filter(([, { labels }]) => selects(terms, labels));
      return fillPageByName(deps.pace, query, chosen, ({ name }) => queues.has(name) && viewQueue(deps, name));
    });
  }

  /** The queues whose jobs the actor manages through `access.admin`. */
  managedQueues(actor: Actor): string[] {
    const { catalog } = this.deps;
    return actor.isAdmin ? [] : [...catalog.queues.keys()].filter((name) => isQueueAdmin(catalog, actor, name)).sort();
  }

  cluster(name: string): Cluster {
    return viewCluster(this.deps.catalog, this.deps.clusters.require(name));
  }

  clusters(actor: Actor, query: api.LabelQuery, signal?: AbortSignal): Promise<api.Page<Cluster>> {
    return readFor(this.deps, actor, signal, ({ pace, clusters, catalog }) => {
      const terms = parseSelector(query.label);
      const chosen = [...clusters.byName].filter(([, { record }]) => selects(terms, record.labels));
      const view = (cluster: LiveCluster): Cluster | false =>
        clusters.byName.has(cluster.name) && viewCluster(catalog, cluster);
      return fillPageByName(pace, query, chosen, view);
    });
  }

  node(reference: string): Node {
    const { cluster, node } = this.deps.clusters.requireNode(reference);
    return viewNode(this.deps.scheduler, cluster.name, node);
  }

  nodes(actor: Actor, query: api.NodeQuery, signal?: AbortSignal): Promise<api.Page<Node>> {
    return readFor(this.deps, actor, signal, ({ pace, clusters, scheduler }) => {
      const terms = parseSelector(query.label);
      const wanted = query.cluster === undefined ? clusters.all() : [clusters.require(query.cluster)];
      const chosen = wanted.flatMap(({ name: cluster, nodes }) =>
        [...nodes.known]
          .filter(([, { description }]) => selects(terms, description.labels))
          .map(([name, node]) => [`${cluster}/${name}`, { cluster, node }] as const),
      );
      return fillPageByName(
        pace,
        query,
        chosen,
        ({ cluster, node }) => clusters.byName.has(cluster) && viewNode(scheduler, cluster, node),
      );
    });
  }

  async watch(actor: Actor, query: api.WatchQuery, signal: AbortSignal): Promise<Watch> {
    const { committer } = this.deps;
    const { kind, name } = query;
    const job = await this.#readStored(actor, signal, (deps) => jobIdOf(deps, actor, query.job));
    const cursor = query.cursor ?? committer.storedEventId;
    if (cursor > committer.storedEventId) {
      throw new MusterError("Invalid", `there is no event ${cursor} to resume after; is this another server?`);
    }
    const watch = { actor, topic: { job, kind, name }, after: cursor, signal };
    return { cursor, relay: (take) => this.#feed.relay(watch, take) };
  }

  async logs(actor: Actor, reference: string, query: api.LogQuery, signal?: AbortSignal): Promise<LogStream> {
    const job = await this.#readStored(actor, signal, ({ lookup }) => lookup.require(actor, reference));
    const checkMayRead = (): void => requireManager(this.deps.catalog, actor, job.record, "read its logs");
    checkMayRead();
    if (query.attached) requireMayAttach(actor, job.record);
    const stream = await openLogs({ ...this.deps, feed: this.#feed }, actor, job, query);
    // A queue's admin may cease to be one while they follow a log.
    return (write, signal) =>
      stream(async (chunk) => {
        checkMayRead();
        await write(chunk);
      }, signal);
  }

  async noteOutputTaken(actor: Actor, reference: string, taken: api.OutputTaken): Promise<void> {
    const { record } = await this.deps.lookup.require(actor, reference);
    requireMayAttach(actor, record);
    this.deps.attachments.noteTaken(record.id, taken);
  }

  /** Throws unless the actor may make a backup. Stores deferred changes and the audit entry, so the backup has them. */
  async beforeBackup(actor: Actor): Promise<void> {
    requireAdmin(actor, "make a backup");
    this.deps.audit.record(actor, []);
    await this.deps.committer.catchUp();
  }

  async #readStored<Result>(
    actor: Actor,
    signal: AbortSignal | undefined,
    work: (deps: InReading<ReadsDeps>) => Promise<Result>,
  ): Promise<Result> {
    await this.deps.committer.storeDeferred();
    return readFor(this.deps, actor, signal, work);
  }
}

/** Also takes the id of a deleted job, which still has its last event for those who watch it. */
async function jobIdOf(
  { jobs, history, lookup }: InReading<ReadsDeps>,
  actor: Actor,
  reference: string | undefined,
): Promise<string | undefined> {
  if (reference === undefined || jobs.get(reference)) return reference;
  const [event] = await history.events({ job: reference, limit: 1 }, "desc");
  return event ? reference : (await lookup.require(actor, reference)).record.id;
}
