import type { Generations } from "../generations.ts";
import { insertSorted, removeFrom } from "../structures/sorted.ts";
import { compareEntries, type EquivalenceClass, type QueueEntry } from "./equivalence-class.ts";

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
  /** The class at that position, if it has been looked up. */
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

/** The waiting jobs of one user in one queue. */
export class AccountBacklog {
  /** The classes that have an entry without a reservation, in the order of their first entries. */
  readonly classes: EquivalenceClass[] = [];
  readonly classesByKey = new Map<string, EquivalenceClass>();
  readonly #forPlacement = new Cursor();
  readonly #forReservation = new Cursor();

  constructor(private readonly generations: Generations) {}

  first(search: ClassSearch): QueueEntry | undefined {
    if (search.slot === undefined) return this.classes.find(search.accepts)?.first;
    const cursor = this.#cursorFor(search.slot);
    while (cursor.equivClass && !search.accepts(cursor.equivClass)) cursor.equivClass = this.classes[++cursor.at];
    return cursor.equivClass?.first;
  }

  /** Returns a bound without testing any class: `first` gives this entry or one behind it. */
  firstAtBest({ slot }: ClassSearch): QueueEntry | undefined {
    return (slot === undefined ? this.classes[0] : this.#cursorFor(slot).equivClass)?.first;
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
      this.#forPlacement.noteRemoved(from);
      this.#forReservation.noteRemoved(from);
    }
    equivClass.first = equivClass.entries.first;
    if (equivClass.first) {
      const to = insertSorted(this.classes, equivClass, compareClasses);
      this.#forPlacement.goBackTo(to);
      this.#forReservation.goBackTo(to);
    }
  }

  #cursorFor(slot: Slot): Cursor {
    const cursor = slot === FOR_PLACEMENT ? this.#forPlacement : this.#forReservation;
    const { queueOrder } = this.generations;
    if (cursor.generation !== queueOrder) cursor.goBackTo(0);
    cursor.generation = queueOrder;
    cursor.equivClass ??= this.classes[cursor.at];
    return cursor;
  }
}

function compareClasses(a: EquivalenceClass, b: EquivalenceClass): number {
  return compareEntries(a.first as QueueEntry, b.first as QueueEntry);
}
