import { NOTHING } from "../../model/resources.ts";
import { compareEntries, type EquivalenceClass, type QueueEntry } from "../backlog/equivalence-class.ts";
import { insertSorted, removeFrom } from "../structures/sorted.ts";
import { type Vector, vectorOf } from "../structures/vector.ts";
import type { Meter } from "./meter.ts";
import type { QueueInfo } from "./queue.ts";
import { UserRunTimes } from "./run-times.ts";

/** Less history than this is forgotten. */
const NEGLIGIBLE = 1e-9;

/** A question that is put to lines again and again. Within an epoch, a line that it has refused stays refused. */
export interface Search {
  /** Tells searches apart in caches. One without it is not cached. */
  readonly slot?: 0 | 1;
  readonly epoch: number;
  readonly accepts: (equivClass: EquivalenceClass) => boolean;
}

/** How far a search has come: it has refused the lines before `at` in this epoch. */
class Cursor {
  epoch = -1;
  at = 0;
  /** The line there, if it has been looked up. */
  equivClass: EquivalenceClass | undefined;

  goBackTo(position: number): void {
    if (position > this.at) return;
    this.at = position;
    this.equivClass = undefined;
  }

  noteRemoved(position: number): void {
    if (position === this.at) this.equivClass = undefined;
    if (position < this.at) this.at--;
  }
}

/** One user in one queue. */
export class Account {
  /** Those that have tickets, in the order of their first. */
  readonly classes: EquivalenceClass[] = [];
  readonly classesByKey = new Map<string, EquivalenceClass>();
  /** All that its jobs are charged to. */
  readonly meters: readonly Meter[];
  /** Those of them that have a limit, nearest first. */
  limits: readonly Meter[] = [];
  readonly runTimes = new UserRunTimes();
  quotaReservations = 0;
  /** One for each slot of a search. */
  readonly #forRoom = new Cursor();
  readonly #forReservation = new Cursor();

  constructor(
    readonly queue: QueueInfo,
    /** The user's usage in this queue and those under it. */
    readonly meter: Meter,
    above: Account | undefined,
  ) {
    this.meters = [queue.own, meter, queue.meter, ...(above?.meters.slice(1) ?? [])];
    this.readLimits();
  }

  get isIdle(): boolean {
    const { meter } = this;
    return meter.history < NEGLIGIBLE && this.classesByKey.size + meter.runningJobs + this.quotaReservations === 0;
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
    this.meter.max = vectorOf(perUser?.max ?? NOTHING);
    this.meter.maxJobs = perUser?.maxRunningJobs;
    this.limits = this.meters.filter(({ isLimited }) => isLimited);
    this.meter.version = before + 1;
  }

  charge(needs: Vector, times: number): void {
    for (const meter of this.meters) meter.charge(needs, times);
    for (const queue of this.queue.path) queue.reorder();
  }

  /** The nearest limit that a step would pass. `isStart` says that its job would begin to run. */
  blocker(total: Vector, reservedQuota: Vector | undefined, isStart: boolean): Meter | undefined {
    for (const meter of this.limits)
      if (!meter.allows(total, reservedQuota) || (isStart && meter.isOutOfJobs)) return meter;
    return undefined;
  }

  first(search: Search): QueueEntry | undefined {
    const { slot, epoch } = search;
    if (slot === undefined) return this.classes.find(search.accepts)?.first;
    const cursor = this.#cursorFor(slot, epoch);
    while (cursor.equivClass && !search.accepts(cursor.equivClass)) cursor.equivClass = this.classes[++cursor.at];
    return cursor.equivClass?.first;
  }

  /** `first` is this ticket or one behind it. No line is asked. */
  firstAtBest({ slot, epoch }: Search): QueueEntry | undefined {
    return (slot === undefined ? this.classes[0] : this.#cursorFor(slot, epoch).equivClass)?.first;
  }

  reconsider(): void {
    this.#forRoom.goBackTo(0);
    this.#forReservation.goBackTo(0);
  }

  /** A line's tickets have changed, and perhaps with them its place. */
  refile(equivClass: EquivalenceClass): void {
    const before = equivClass.first;
    const after = equivClass.entries.first;
    if (before === after) return;
    equivClass.first = after;
    if (before) {
      const from = removeFrom(this.classes, equivClass);
      this.#forRoom.noteRemoved(from);
      this.#forReservation.noteRemoved(from);
    }
    if (after) {
      const to = insertSorted(this.classes, equivClass, compareClasses);
      this.#forRoom.goBackTo(to);
      this.#forReservation.goBackTo(to);
    }
    for (let queue: QueueInfo | undefined = this.queue; queue; queue = queue.parent) {
      queue.classes += Number(after !== undefined) - Number(before !== undefined);
      queue.forgetTurns();
    }
    if (this.classes.length > 0) this.queue.waiting.add(this);
    else this.queue.waiting.delete(this);
  }

  #cursorFor(slot: 0 | 1, epoch: number): Cursor {
    const cursor = slot === 0 ? this.#forRoom : this.#forReservation;
    if (cursor.epoch !== epoch) cursor.goBackTo(0);
    cursor.epoch = epoch;
    cursor.equivClass ??= this.classes[cursor.at];
    return cursor;
  }
}

function compareClasses(a: EquivalenceClass, b: EquivalenceClass): number {
  return compareEntries(a.first as QueueEntry, b.first as QueueEntry);
}
