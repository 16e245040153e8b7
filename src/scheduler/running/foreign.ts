import { NO_USES } from "../devices/amounts.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { Scale } from "../queues/meter.ts";
import { QueueInfo } from "../queues/queue.ts";
import type { Allocation, ForeignAllocation } from "../types.ts";
import type { RunningTask } from "./run.ts";
import type { Running } from "./running.ts";

/**
 * Foreign work that is ending, or that gives way, is kept as runs, so that reservations and preemption can count on it.
 * Each is a job of its own, in a queue outside the tree.
 */
export class ForeignRuns {
  readonly queue: QueueInfo;
  #serial = 0;

  constructor(
    scale: Scale,
    private readonly running: Running,
  ) {
    this.queue = new QueueInfo(-1, "", undefined, scale, () => {});
  }

  /** Copies a foreign allocation into the object that stands for it from now on. */
  record({ cluster, node, shape, yields, endsAtMs }: ForeignAllocation): ForeignAllocation & Allocation {
    // No job of Muster's has a space in its name.
    const job = yields || endsAtMs !== undefined ? `foreign ${this.#serial++}` : "";
    return { job, queue: "", group: 0, cluster, node, shape, devices: shape.devices ?? NO_USES, yields, endsAtMs };
  }

  /** Makes a run for the allocation, if anything can be expected of it. */
  add(allocation: ForeignAllocation & Allocation, node: NodeInfo, nowMs: number): void {
    const { job, yields, endsAtMs } = allocation;
    if (job === "") return;
    const gracePeriodMs = endsAtMs === undefined ? yields?.gracePeriodMs : endsAtMs - nowMs;
    const terms = { job, queue: "", priority: yields?.above ?? Infinity, arrival: 0, endless: true, gracePeriodMs };
    const run = this.running.add(allocation, node, terms, this.queue, this.queue.account(), nowMs);
    if (endsAtMs !== undefined) this.running.markLeaving(run, nowMs);
  }

  has(run: RunningTask): boolean {
    return run.queue === this.queue;
  }

  /** Whether any foreign work may give way to some pod. */
  get mayYield(): boolean {
    for (const priority of this.queue.scope.running.keys()) if (priority < Infinity) return true;
    return false;
  }
}
