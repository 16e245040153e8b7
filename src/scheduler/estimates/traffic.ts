// Queues, and the users in a queue, are taken to share what comes free so that their usage evens out. So what is ahead
// of a job is its user's earlier work, and as much of each rival's as brings that rival level.

import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Meter } from "../queues/meter.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { RunningTask } from "../running/run.ts";
import type { Vector } from "../structures/vector.ts";
import type { Lane } from "./lanes.ts";
import { Lines } from "./lines.ts";
import { Rivals, type Standing, type Waiting } from "./rivals.ts";
import { Load, Supply } from "./supply.ts";

/** What runs and waits in one lane, with one kind of lengths. */
export class Traffic {
  readonly supply = new Supply();
  readonly supplyUnder = new Map<Meter, Supply>();
  readonly #lines = new Map<QueueInfo, Lines>();
  readonly #rivals = new Map<QueueInfo, Rivals>();
  readonly #total = new Load();
  /** Shares are parts of all clusters, and sizes are parts of the lane. */
  readonly #sizePerShare: number;

  constructor(
    readonly lane: Lane,
    capacity: Vector,
  ) {
    this.#sizePerShare = 1 / (lane.capacity.mostOf(capacity) || 1);
  }

  /** Tasks must be added in the order of their ends. */
  addRunning({ node, needs, job }: RunningTask, endMs: number): void {
    if (!this.lane.nodes.has(node)) return;
    const size = needs.mostOf(this.lane.capacity);
    this.supply.add(size, endMs);
    for (const meter of job.account.limits) provide(this.supplyUnder, meter, () => new Supply()).add(size, endMs);
  }

  /** A user's jobs in a queue must be added one after another, in their order. */
  addWaiting(entry: QueueEntry, waiting: Waiting): void {
    const { queue } = entry;
    provide(this.#lines, queue, () => new Lines()).add(entry, this.#usageOf(entry.account.meter), waiting);
    this.#total.add(waiting.load);
    for (let from = queue, level: QueueInfo | undefined = queue; level; from = level, level = level.parent) {
      this.#rivalsUnder(level).add(from, entry, waiting);
    }
  }

  /** Returns what is ahead of the entry among its user's jobs, and under each queue up to the root, by name. */
  aheadOf(entry: QueueEntry): { own: Load; under: Map<string, Load> } {
    const { queue, arrival } = entry;
    const { cost, size, endlessSize } = this.#total;
    const usualMs = cost > 0 ? cost / (size + endlessSize) : 0;
    const lines = this.#lines.get(queue) ?? new Lines();
    const { own, all } = lines.aheadOf(entry, this.#usageOf(entry.account.meter), usualMs);
    let ahead = all;
    const under = new Map<string, Load>();
    for (let from = queue, level: QueueInfo | undefined = queue; level; from = level, level = level.parent) {
      ahead = this.#rivalsUnder(level).levelWith(from, ahead, arrival, usualMs);
      under.set(level.name, ahead);
    }
    return { own, under };
  }

  #rivalsUnder(level: QueueInfo): Rivals {
    return provide(this.#rivals, level, () => new Rivals((from) => this.#standingOf(from, level)));
  }

  #standingOf(from: QueueInfo, level: QueueInfo): Standing {
    if (from === level) return { weight: 1, usage: this.#usageOf(level.own) };
    const lack = (1 - from.standing.guarantee) * from.min.mostOf(this.lane.capacity);
    return { weight: from.policy.weight, usage: lack > 0 ? -lack : this.#usageOf(from.meter) };
  }

  #usageOf({ share, history }: Meter): number {
    return (share + history) * this.#sizePerShare;
  }
}

function provide<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}
