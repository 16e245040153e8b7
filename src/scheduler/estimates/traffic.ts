// Queues, and the users in a queue, are taken to share what comes free so that their usage evens out. So what is ahead
// of a job is its user's earlier work, and as much of each rival's as brings that rival level.

import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Account } from "../queues/account.ts";
import type { Meter } from "../queues/meter.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { RunningTask } from "../running/run.ts";
import type { Vector } from "../structures/vector.ts";
import type { Lane } from "./lanes.ts";
import { Rivals, type Standing } from "./rivals.ts";
import { Load, Supply } from "./supply.ts";

/** A row has a job's arrival, and then the three figures of the load of its line up to and including it. */
const ROW = 4;

/**
 * The waiting jobs of one queue. A line is those of one user with one priority, oldest first. There may be as many
 * lines as jobs, so both are kept as columns of numbers.
 */
class Lines {
  readonly accounts: Account[] = [];
  readonly priorities: number[] = [];
  readonly usages: number[] = [];
  /** The row after each line's last. */
  readonly #ends: number[] = [];
  readonly #rows: number[] = [];

  /** The jobs of a line must be added one after another. */
  add({ account, priority, arrival }: QueueEntry, usage: number, load: Load): void {
    if (this.accounts.at(-1) !== account || this.priorities.at(-1) !== priority) {
      this.accounts.push(account);
      this.priorities.push(priority);
      this.usages.push(usage);
      this.#ends.push(this.#ends.at(-1) ?? 0);
    }
    const line = this.#ends.length - 1;
    const sum = this.loadOf(line).add(load);
    this.#ends[line] = this.#rows.push(arrival, sum.size, sum.work, sum.endlessSize) / ROW;
  }

  /** Returns the load of those of a line's jobs that arrived before `arrival`. */
  loadOf(line: number, arrival = Infinity): Load {
    const rows = this.#rows;
    const first = line > 0 ? (this.#ends[line - 1] as number) : 0;
    let end = this.#ends[line] as number;
    for (let low = arrival === Infinity ? end : first; low < end; ) {
      const middle = (low + end) >> 1;
      if ((rows[middle * ROW] as number) < arrival) low = middle + 1;
      else end = middle;
    }
    const at = (end - 1) * ROW;
    return end > first ? new Load(rows[at + 1], rows[at + 2], rows[at + 3]) : new Load();
  }
}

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
  addWaiting(entry: QueueEntry, load: Load): void {
    const { queue, account } = entry;
    provide(this.#lines, queue, () => new Lines()).add(entry, this.#usageOf(account.meter), load);
    this.#total.add(load);
    for (let from = queue, level: QueueInfo | undefined = queue; level; from = level, level = level.parent) {
      this.#rivalsUnder(level).add(from, load);
    }
  }

  /** Returns what is ahead of the entry among its user's jobs, and under each queue up to the root, by name. */
  aheadOf({ queue, account, priority, arrival }: QueueEntry): { own: Load; under: Map<string, Load> } {
    const { cost, size, endlessSize } = this.#total;
    const usualMs = cost > 0 ? cost / (size + endlessSize) : 0;
    const lines = this.#lines.get(queue) ?? new Lines();
    const isOwn = (line: number): boolean => lines.accounts[line]?.meter.user === account.meter.user;
    const ownLine = lines.priorities.findIndex((each, line) => each === priority && isOwn(line));
    const own = ownLine < 0 ? new Load() : lines.loadOf(ownLine, arrival);
    const turn = own.cost + (lines.usages[ownLine] ?? this.#usageOf(account.meter)) * usualMs;
    let ahead = new Load().add(own);
    lines.priorities.forEach((other, line) => {
      if (line === ownLine || other < priority) return;
      const load = lines.loadOf(line);
      ahead.add(load, other > priority ? Infinity : turn - (lines.usages[line] as number) * usualMs);
      if (isOwn(line)) own.add(load);
    });

    const under = new Map<string, Load>();
    for (let from = queue, level: QueueInfo | undefined = queue; level; from = level, level = level.parent) {
      ahead = this.#rivalsUnder(level).levelWith(from, ahead, usualMs);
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
