import type { ServerResponse } from "node:http";
import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { VERSION } from "../../model/version.ts";
import { gaugesOf, type Standing } from "./gauges.ts";
import { metersIn } from "./meters.ts";

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** What one process says of itself. Only while it leads does it speak of the work, so nothing is counted twice. */
export class Metrics {
  readonly #registry = new Registry();
  readonly meters = metersIn(this.#registry);
  readonly #leader = new Gauge({ name: "muster_leader", help: "1 while it leads", registers: [this.#registry] });
  #read: (() => Promise<Standing>) | undefined;
  #hasBeenRead = false;

  constructor() {
    const info = { name: "muster_build_info", help: "Its version", labelNames: ["version"] };
    new Gauge({ ...info, registers: [this.#registry] }).set({ version: VERSION }, 1);
  }

  /** Until the answer is called. `read` throws if it is not sure that this process still leads. */
  lead(read: () => Promise<Standing>): () => void {
    this.#read = read;
    return () => {
      this.#read = undefined;
    };
  }

  async text(): Promise<string> {
    // Node's own figures need a timer and an observer, which a server that nobody scrapes can do without.
    if (!this.#hasBeenRead) collectDefaultMetrics({ register: this.#registry });
    this.#hasBeenRead = true;
    const standing = await this.#read?.().catch(() => undefined);
    this.#leader.set(standing ? 1 : 0);
    return `${await this.#registry.metrics()}${standing ? `\n${await gaugesOf(standing).metrics()}` : ""}`;
  }

  async send(response: ServerResponse): Promise<void> {
    const text = await this.text();
    response.setHeader("content-type", METRICS_TYPE).end(text);
  }
}
