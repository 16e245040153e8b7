import type { Actor } from "../../../auth/actor.ts";
import { LIMITS } from "../../../model/limits.ts";
import type * as api from "../../../model/schemas/insights.ts";
import type { Measurements, MeasurementsQuery } from "../../../model/schemas/measurements.ts";
import type { OwnerQuery, Page } from "../../../model/schemas/requests.ts";
import type { Top, TopQuery } from "../../../model/schemas/top.ts";
import type { UsageQuery, UsageReport } from "../../../model/schemas/usage.ts";
import { parseSince } from "../../../model/time.ts";
import type { Collections } from "../../../store/collections.ts";
import { fillPage, storedEntries } from "../../../store/pages.ts";
import { USAGE_SAMPLES } from "../../../store/usage-sample-record.ts";
import { checkQueueExists } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { ViewDeps } from "../job-views.ts";
import { readFor } from "../reading.ts";
import { type ReadingDeps, type Readings, takeReadings } from "../readings.ts";
import { reportUsage } from "../usage-report.ts";
import { graphAround } from "./graph.ts";
import { measurementsOf } from "./measurements.ts";
import { scheduleOf } from "./schedule.ts";
import { summarize } from "./summary.ts";
import { listTop } from "./top.ts";
import { UsageSamples } from "./usage-history.ts";

/** The queries that look across many objects at once. */
export class Insights {
  readonly samples: UsageSamples;

  constructor(
    private readonly deps: ReadingDeps & ViewDeps & Pick<Kernel, "readers">,
    collections: Collections,
  ) {
    this.samples = new UsageSamples(deps, collections.all(USAGE_SAMPLES));
  }

  summary(actor: Actor, query: api.SummaryQuery = {}, signal?: AbortSignal): Promise<api.Summary> {
    return readFor(this.deps, actor, signal, (deps) => summarize(deps, actor, query));
  }

  async owners(actor: Actor, { limit, cursor }: OwnerQuery, signal?: AbortSignal): Promise<Page<string>> {
    await this.deps.committer.storeDeferred();
    return readFor(this.deps, actor, signal, ({ pace, history }) =>
      fillPage(pace, limit, storedEntries(history.scanOwners(cursor), String, String)),
    );
  }

  /** A scrape may come with no token, so all scrapes count as one user's reads. */
  readings(): Promise<Readings> {
    return this.deps.readers.read({ user: "" }, ({ pace }) => takeReadings(this.deps, pace));
  }

  usage(actor: Actor, query: UsageQuery, signal?: AbortSignal): Promise<UsageReport> {
    return readFor(this.deps, actor, signal, (deps) => reportUsage(deps, query), LIMITS.reportSeconds);
  }

  async top(actor: Actor, query: TopQuery, signal?: AbortSignal): Promise<Top> {
    const { sampler, jobs, clock, catalog, clusters } = this.deps;
    const { job: reference } = query;
    const found =
      reference === undefined
        ? undefined
        : await readFor(this.deps, actor, signal, ({ lookup }) => lookup.require(actor, reference));
    const job = found?.record.id;
    if (query.queue !== undefined) checkQueueExists(catalog, query.queue, ["queue"]);
    const node = query.node === undefined ? undefined : clusters.requireNode(query.node).node;
    await sampler.refresh();
    return readFor(this.deps, actor, signal, ({ pace }) => listTop(pace, jobs, { ...query, job, node }, clock.now()));
  }

  measurements(
    actor: Actor,
    reference: string,
    { group }: MeasurementsQuery,
    signal?: AbortSignal,
  ): Promise<Measurements> {
    return readFor(this.deps, actor, signal, async (deps) =>
      measurementsOf(deps, await deps.lookup.require(actor, reference), group),
    );
  }

  usageHistory(since: string): api.UsageHistory {
    return this.samples.since(parseSince(since, this.deps.clock.now()) ?? 0);
  }

  schedule(actor: Actor, cluster: string, query: api.ScheduleQuery, signal?: AbortSignal): Promise<api.Schedule> {
    return readFor(this.deps, actor, signal, (deps) => scheduleOf(deps, cluster, query));
  }

  async graph(actor: Actor, reference: string, signal?: AbortSignal): Promise<api.JobGraph> {
    await this.deps.committer.storeDeferred();
    return readFor(this.deps, actor, signal, async ({ history, lookup }) =>
      graphAround(history, await lookup.require(actor, reference)),
    );
  }
}
