import { createParser } from "eventsource-parser";
import type * as api from "../model/schemas/insights.ts";
import type { Measurements } from "../model/schemas/measurements.ts";
import type { AllowedOnNode } from "../model/schemas/node.ts";
import type { Page } from "../model/schemas/requests.ts";
import type { HttpConnection } from "./connection.ts";

/** The routes that the console draws its charts and editor from. */
export class InsightsClient {
  constructor(private readonly connection: HttpConnection) {}

  /** Yields the id of the last stored event, now and whenever it rises. Unlike `watch`, it ends with its connection. */
  async *cursors(signal: AbortSignal): AsyncGenerator<number> {
    const ids: number[] = [];
    const parser = createParser({ onEvent: ({ id }) => ids.push(Number(id)) });
    for await (const piece of this.connection.stream({ method: "GET", path: ["watch"], signal })) {
      parser.feed(piece);
      yield* ids.splice(0).slice(-1);
    }
  }

  summary(query: api.SummaryQuery = {}): Promise<api.Summary> {
    return this.connection.json({ method: "GET", path: ["summary"], query });
  }

  /** Returns every name that owns a job. */
  async owners(cursor?: string): Promise<string[]> {
    const { items, next } = await this.connection.json<Page<string>>({
      method: "GET",
      path: ["owners"],
      query: { cursor },
    });
    return next === undefined ? items : [...items, ...(await this.owners(next))];
  }

  usageHistory(since: string): Promise<api.UsageHistory> {
    return this.connection.json({ method: "GET", path: ["usage", "history"], query: { since } });
  }

  schedule(cluster: string, query: Partial<api.ScheduleQuery> = {}): Promise<api.Schedule> {
    return this.connection.json({ method: "GET", path: ["clusters", cluster, "schedule"], query });
  }

  measurements(job: string, group?: string): Promise<Measurements> {
    return this.connection.json({ method: "GET", path: ["jobs", job, "measurements"], query: { group } });
  }

  allowedOnNode(node: string): Promise<AllowedOnNode> {
    return this.connection.json({ method: "GET", path: ["nodes", node, "actions"] });
  }

  graph(job: string): Promise<api.JobGraph> {
    return this.connection.json({ method: "GET", path: ["jobs", job, "graph"] });
  }

  check(text: string): Promise<api.CheckResult> {
    return this.connection.json({ method: "POST", path: ["check"], body: { text } });
  }
}
