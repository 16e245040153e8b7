import { topOf } from "../../../model/queue-path.ts";
import type { GpuCounts, NodeTally } from "../../../model/schemas/insights.ts";
import type { TopologyLevel } from "../../../model/topology.ts";
import { type Placed, pathOf } from "./node-order.ts";
import { gpusOf, type NodeRoom, noGpus, rounded } from "./node-room.ts";

const PARTS = Object.keys(noGpus()) as (keyof GpuCounts)[];

/** Adds up the GPUs of many nodes: all together, by the queues that use them, and by domain. */
export class GpuTally {
  readonly #gpus = noGpus();
  #promisedGpus = 0;
  readonly #queues = new Map<string, NodeTally["queues"][number]>();
  readonly #domains = new Map<string, Omit<NodeTally["domains"][number], "path">>();

  add({ domains }: Placed, { gpus, promisedGpus, bookings }: NodeRoom): void {
    addGpus(this.#gpus, gpus);
    this.#promisedGpus += promisedGpus;
    for (const booking of bookings.running) {
      const name = topOf(booking.terms.queue);
      const queue = this.#queues.get(name) ?? { name, gpus: 0, tasks: 0 };
      this.#queues.set(name, queue);
      queue.gpus = rounded(queue.gpus + gpusOf(booking));
      queue.tasks++;
    }
    for (const key of domains) {
      const domain = this.#domains.get(key) ?? { nodes: 0, gpus: noGpus() };
      this.#domains.set(key, domain);
      domain.nodes++;
      addGpus(domain.gpus, gpus);
    }
  }

  view(page: readonly Placed[], levels: readonly TopologyLevel[]): Omit<NodeTally, "states" | "stranded"> {
    const paths = new Map(
      page.flatMap(({ node, domains }) => domains.map((key, at) => [key, pathOf(node, levels.slice(0, at + 1))])),
    );
    return {
      gpus: this.#gpus,
      promisedGpus: rounded(this.#promisedGpus),
      queues: [...this.#queues.values()],
      domains: [...paths].map(([key, path]) => ({ path, nodes: 0, gpus: noGpus(), ...this.#domains.get(key) })),
    };
  }
}

function addGpus(sum: GpuCounts, gpus: GpuCounts): void {
  for (const part of PARTS) if (gpus[part] > 0) sum[part] = rounded(sum[part] + gpus[part]);
}
