import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Account } from "../queues/account.ts";
import { partAhead, type Waiting } from "./rivals.ts";
import { Load } from "./supply.ts";

/** A row has a job's arrival, and then the three figures of the load of its line up to and including it. */
const ROW = 4;

/**
 * The waiting jobs of one queue. A line is those of one user with one priority, oldest first. There may be as many
 * lines as jobs, so both are kept as columns of numbers.
 */
export class Lines {
  readonly #accounts: Account[] = [];
  readonly #priorities: number[] = [];
  readonly #usages: number[] = [];
  readonly #steps: number[] = [];
  /** The row after each line's last. */
  readonly #ends: number[] = [];
  readonly #rows: number[] = [];

  /** The jobs of a line must be added one after another. `usage` is that of the job's user. */
  add({ account, priority, arrival }: QueueEntry, usage: number, { load, steps }: Waiting): void {
    if (this.#accounts.at(-1) !== account || this.#priorities.at(-1) !== priority) {
      this.#accounts.push(account);
      this.#priorities.push(priority);
      this.#usages.push(usage);
      this.#steps.push(0);
      this.#ends.push(this.#ends.at(-1) ?? 0);
    }
    const line = this.#ends.length - 1;
    const sum = this.#loadOf(line).add(load);
    (this.#steps[line] as number) += steps;
    this.#ends[line] = this.#rows.push(arrival, sum.size, sum.work, sum.endlessSize) / ROW;
  }

  /** Returns what is ahead of the entry among its user's jobs, and among all. `usage` is for a user with no line. */
  aheadOf({ account, priority, arrival }: QueueEntry, usage: number, usualMs: number): { own: Load; all: Load } {
    const isOwn = (line: number): boolean => this.#accounts[line]?.meter.user === account.meter.user;
    const ownLine = this.#priorities.findIndex((each, line) => each === priority && isOwn(line));
    const own = ownLine < 0 ? new Load() : this.#loadOf(ownLine, arrival);
    const turn = own.cost + (this.#usages[ownLine] ?? usage) * usualMs;
    const all = new Load().add(own);
    this.#priorities.forEach((other, line) => {
      if (line === ownLine || other < priority) return;
      const load = this.#loadOf(line);
      const level = other > priority ? 1 : (turn - (this.#usages[line] as number) * usualMs) / load.cost;
      const oldest = this.#rows[this.#firstOf(line) * ROW] as number;
      const newest = this.#rows[((this.#ends[line] as number) - 1) * ROW] as number;
      all.add(load, partAhead(level, this.#steps[line] as number, oldest, newest, arrival));
      if (isOwn(line)) own.add(load);
    });
    return { own, all };
  }

  #firstOf(line: number): number {
    return line > 0 ? (this.#ends[line - 1] as number) : 0;
  }

  /** Returns the load of those of a line's jobs that arrived before `arrival`. */
  #loadOf(line: number, arrival = Infinity): Load {
    const rows = this.#rows;
    const first = this.#firstOf(line);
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
