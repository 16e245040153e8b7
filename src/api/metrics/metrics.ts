import type { ServerResponse } from "node:http";
import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { VERSION } from "../../model/version.ts";
import { gaugesOf, type LeaderReadings } from "./gauges.ts";
import { metersIn } from "./meters.ts";

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** One process's metrics. It reports on queues and clusters only while it leads, so nothing is counted twice. */
export class Metrics {
  readonly #registry = new Registry();
  readonly meters = metersIn(this.#registry);
  readonly #leader = new Gauge({ name: "muster_leader", help: "1 while it leads", registers: [this.#registry] });
  #read: (() => Promise<LeaderReadings>) | undefined;
  #hasBeenRead = false;

  constructor() {
    const info = { name: "muster_build_info", help: "Its version", labelNames: ["version"] };
    new Gauge({ ...info, registers: [this.#registry] }).set({ version: VERSION }, 1);
  }

  /**
   * Reports as the leader until the returned function is called. `read` throws if it is not sure that this process
   * still leads.
   */
  lead(read: () => Promise<LeaderReadings>): () => void {
    this.#read = read;
    return () => {
      this.#read = undefined;
    };
  }

  async text(): Promise<string> {
    // Node's own figures need a timer and an observer, which a server that nobody scrapes can do without.
    if (!this.#hasBeenRead) collectDefaultMetrics({ register: this.#registry });
    this.#hasBeenRead = true;
    const readings = await this.#read?.().catch(() => undefined);
    this.#leader.set(readings ? 1 : 0);
    return `${await this.#registry.metrics()}${readings ? `\n${await gaugesOf(readings).metrics()}` : ""}`;
  }

  async send(response: ServerResponse): Promise<void> {
    const text = await this.text();
    response.setHeader("content-type", METRICS_TYPE).end(text);
  }
}
