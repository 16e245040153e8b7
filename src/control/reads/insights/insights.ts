import type * as api from "../../../model/schemas/insights.ts";
import type { Page } from "../../../model/schemas/requests.ts";
import type { UsageQuery, UsageReport } from "../../../model/schemas/usage.ts";
import type { Shelves } from "../../../store/shelves.ts";
import { USAGE_SAMPLES } from "../../../store/usage-sample-record.ts";
import { requireJob } from "../../jobs/lookup.ts";
import { parseSince } from "../../kernel/paging.ts";
import type { Actor, World } from "../../world.ts";
import { type Readings, read } from "../readings.ts";
import { reportUsage } from "../usage-report.ts";
import { graphAround } from "./graph.ts";
import { scheduleOf } from "./schedule.ts";
import { summarize } from "./summary.ts";
import { UsageSamples } from "./usage-history.ts";

/** The questions that look across many objects at once. */
export class Insights {
  readonly samples: UsageSamples;

  constructor(
    private readonly world: World,
    shelves: Shelves,
  ) {
    this.samples = new UsageSamples(world, shelves.all(USAGE_SAMPLES));
  }

  summary(actor: Actor): api.Summary {
    return summarize(this.world, actor);
  }

  readings(): Readings {
    return read(this.world);
  }

  usage(query: UsageQuery, signal?: AbortSignal): Promise<UsageReport> {
    return reportUsage(this.world, query, signal);
  }

  usageHistory(since: string): api.UsageHistory {
    return this.samples.since(parseSince(since, this.world.clock.now()) ?? 0);
  }

  schedule(cluster: string, query: api.ScheduleQuery): Page<api.NodeSchedule> {
    return scheduleOf(this.world, cluster, query);
  }

  async graph(actor: Actor, reference: string): Promise<api.JobGraph> {
    await this.world.ledger.catchUp();
    return graphAround(this.world, await requireJob(this.world, actor, reference));
  }
}
