import { type Amounts, NOTHING } from "../../model/resources.ts";
import { compareTickets, type Line, type Ticket } from "./line.ts";
import type { Excess, Meter } from "./meter.ts";
import type { Queue } from "./queue.ts";
import { Habits } from "./responsive.ts";

/** Less history than this is forgotten. */
const NEGLIGIBLE = 1e-9;

/** A question that is put to lines again and again. Within an epoch, a line that it has refused stays refused. */
export interface Search {
  /** Tells searches apart in caches. One without it is not cached. */
  readonly slot?: number;
  readonly epoch: number;
  accepts(line: Line): boolean;
}

/** One user in one queue. */
export class Account {
  /** Those that have tickets, in the order of their first. */
  readonly lines: Line[] = [];
  readonly linesByKey = new Map<string, Line>();
  /** All that its jobs are charged to. */
  readonly meters: readonly Meter[];
  /** Those of them that have a limit, nearest first. */
  limits: readonly Meter[] = [];
  readonly habits = new Habits();
  quotaHolds = 0;
  readonly #cursors: { epoch: number; at: number }[] = [];

  constructor(
    readonly queue: Queue,
    /** The user's usage in this queue and those under it. */
    readonly meter: Meter,
    above: Account | undefined,
  ) {
    this.meters = [queue.own, meter, queue.meter, ...(above?.meters.slice(1) ?? [])];
    this.readLimits();
  }

  get isIdle(): boolean {
    const { meter } = this;
    return this.linesByKey.size + meter.jobs.size + this.quotaHolds === 0 && meter.history < NEGLIGIBLE;
  }

  /** Rises whenever what its limits allow may have changed. */
  get version(): number {
    let sum = this.meter.version;
    for (const { version } of this.limits) sum += version;
    return sum;
  }

  readLimits(): void {
    const { perUser } = this.queue.policy;
    const before = this.version;
    this.meter.max = perUser?.max ?? NOTHING;
    this.meter.maxJobs = perUser?.maxRunningJobs;
    this.limits = this.meters.filter(({ isLimited }) => isLimited);
    this.meter.version = before + 1;
  }

  charge(resources: Amounts, times: number): void {
    for (const meter of this.meters) meter.charge(resources, times);
    for (const queue of this.queue.path) queue.reorder();
  }

  /** The nearest limit that a step would pass. `isStart` says that its job would begin to run. */
  excess(total: Amounts, held: Amounts | undefined, isStart: boolean): Excess | undefined {
    for (const meter of this.limits) {
      const excess = meter.excess(total, held) ?? (isStart ? meter.excessOfJobs() : undefined);
      if (excess) return excess;
    }
    return undefined;
  }

  first(search: Search): Ticket | undefined {
    const { slot, epoch } = search;
    const known = slot === undefined ? undefined : this.#cursors[slot];
    const cursor = known?.epoch === epoch ? known : { epoch, at: 0 };
    if (slot !== undefined) this.#cursors[slot] = cursor;
    for (let line = this.lines[cursor.at]; line; line = this.lines[++cursor.at]) {
      if (search.accepts(line)) return line.tickets.first;
    }
    return undefined;
  }

  reconsider(): void {
    this.#cursors.length = 0;
  }

  /** Changes a line's tickets, and keeps the line in its place. */
  change(line: Line, change: () => void): void {
    const before = line.tickets.first;
    const from = before && this.#positionOf(before);
    change();
    const after = line.tickets.first;
    if (before === after) return;
    if (from !== undefined) {
      this.lines.splice(from, 1);
      for (const cursor of this.#cursors) if (cursor && cursor.at > from) cursor.at--;
    }
    if (after) {
      const to = this.#positionOf(after);
      this.lines.splice(to, 0, line);
      for (const cursor of this.#cursors) if (cursor) cursor.at = Math.min(cursor.at, to);
    }
    for (let queue: Queue | undefined = this.queue; queue; queue = queue.parent) {
      queue.lines += Number(after !== undefined) - Number(before !== undefined);
      queue.turns.fill(undefined);
    }
    if (this.lines.length > 0) this.queue.waiting.add(this);
    else this.queue.waiting.delete(this);
  }

  #positionOf(ticket: Ticket): number {
    let [low, high] = [0, this.lines.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (compareTickets(this.lines[middle]?.tickets.first as Ticket, ticket) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
