import type { Generations } from "../generations.ts";
import { insertAt, insertSorted, removeAt, removeFrom } from "../structures/sorted.ts";
import type { Effort } from "./effort.ts";
import { compareEntries, type EquivalenceClass, type QueueEntry } from "./equivalence-class.ts";
import type { Obstacle } from "./obstacle.ts";

/** The two searches that are made so often that their progress is cached. */
export const FOR_PLACEMENT = 0;
export const FOR_RESERVATION = 1;
type Slot = typeof FOR_PLACEMENT | typeof FOR_RESERVATION;

/** A search for the first equivalence class that passes a test. */
export interface ClassSearch {
  /** A search that has a slot is cached: a class that it has skipped stays skipped for a generation of `queueOrder`. */
  readonly slot?: Slot;
  readonly accepts: (equivClass: EquivalenceClass) => boolean;
}

/** How far a search has come: it has skipped the classes before `at` in this generation. */
class Cursor {
  generation = -1;
  at = 0;

  goBackTo(position: number): void {
    this.at = Math.min(this.at, position);
  }

  noteRemoved(position: number): void {
    if (position < this.at) this.at--;
  }
}

/** The waiting jobs of one user in one queue. */
export class AccountBacklog {
  /** The classes that have an entry without a reservation, in the order of their first entries. */
  readonly classes: EquivalenceClass[] = [];
  readonly classesByKey = new Map<string, EquivalenceClass>();
  /** For each class, its time limit, and what last kept it from being placed. */
  readonly #limitsMs: number[] = [];
  readonly #obstacles: (Obstacle | undefined)[] = [];
  #obstaclesIn = -1;
  readonly #forPlacement = new Cursor();
  readonly #forReservation = new Cursor();

  constructor(
    private readonly generations: Generations,
    private readonly effort: Effort,
  ) {}

  /** Once the effort is spent, a search for placement stops where it is. Its answer is then only a bound. */
  first(search: ClassSearch): QueueEntry | undefined {
    const { classes, effort } = this;
    const cursor = search.slot === undefined ? new Cursor() : this.#cursorFor(search.slot);
    const mayStop = search.slot === FOR_PLACEMENT;
    let { at } = cursor;
    this.#checkObstacles();
    while (at < classes.length && !(mayStop && effort.isSpent) && !this.#accepts(search, at)) at++;
    effort.noteSkipped(at - cursor.at);
    cursor.at = at;
    return classes[at]?.first;
  }

  /** Calls back with the first entry of each class that the search accepts. */
  each(search: ClassSearch, visit: (entry: QueueEntry) => void): void {
    this.#checkObstacles();
    this.effort.noteSkipped(this.classes.length);
    for (let at = 0; at < this.classes.length; at++) {
      if (!this.#accepts(search, at)) continue;
      this.effort.looks++;
      visit(this.classes[at]?.first as QueueEntry);
    }
  }

  /** Returns the entries that have no reservation, nearly in their order. */
  entries(): QueueEntry[] {
    const all: QueueEntry[] = [];
    for (const { entries } of this.classes) for (const entry of entries.all()) all.push(entry);
    return all;
  }

  /** Returns a bound without testing any class: `first` gives this entry or one behind it. */
  firstAtBest({ slot }: ClassSearch): QueueEntry | undefined {
    return this.classes[slot === undefined ? 0 : this.#cursorFor(slot).at]?.first;
  }

  /** Has the cached searches start again from the first class. */
  rewind(): void {
    this.#forPlacement.goBackTo(0);
    this.#forReservation.goBackTo(0);
  }

  /** Moves a class whose first entry has changed to its new place. */
  move(equivClass: EquivalenceClass): void {
    if (equivClass.first) {
      const from = removeFrom(this.classes, equivClass);
      removeAt(this.#limitsMs, from);
      removeAt(this.#obstacles, from);
      this.#forPlacement.noteRemoved(from);
      this.#forReservation.noteRemoved(from);
    }
    equivClass.first = equivClass.entries.first;
    if (equivClass.first) {
      const to = insertSorted(this.classes, equivClass, compareClasses);
      insertAt(this.#limitsMs, to, equivClass.conditions.limitMs);
      insertAt(this.#obstacles, to, undefined);
      this.#forPlacement.goBackTo(to);
      this.#forReservation.goBackTo(to);
    }
  }

  /** A class whose obstacle stands is not even read, since that would miss the CPU's caches. */
  #accepts({ slot, accepts }: ClassSearch, at: number): boolean {
    const isForPlacement = slot === FOR_PLACEMENT;
    if (isForPlacement && this.#obstacles[at]?.refuses(this.#limitsMs[at] as number)) return false;
    const equivClass = this.classes[at] as EquivalenceClass;
    if (accepts(equivClass)) return true;
    if (isForPlacement) this.#obstacles[at] = equivClass.obstacle();
    this.effort.looks++;
    return false;
  }

  #checkObstacles(): void {
    if (this.#obstaclesIn !== this.generations.limits) this.#obstacles.fill(undefined);
    this.#obstaclesIn = this.generations.limits;
  }

  #cursorFor(slot: Slot): Cursor {
    const cursor = slot === FOR_PLACEMENT ? this.#forPlacement : this.#forReservation;
    const { queueOrder } = this.generations;
    if (cursor.generation !== queueOrder) cursor.goBackTo(0);
    cursor.generation = queueOrder;
    return cursor;
  }
}

function compareClasses(a: EquivalenceClass, b: EquivalenceClass): number {
  return compareEntries(a.first as QueueEntry, b.first as QueueEntry);
}
