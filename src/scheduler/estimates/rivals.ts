import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { costOf, Load } from "./supply.ts";

/** How a queue, or the own jobs of one, stands under its parent. */
export interface Standing {
  readonly weight: number;
  /** What it uses and has used, as a size. It is negative for a queue that lacks some of its min. */
  readonly usage: number;
}

/** Waiting jobs that compete as one. */
export interface Waiting {
  readonly load: Load;
  /** How many placements they take. */
  readonly steps: number;
}

const [WEIGHT, USAGE, SIZE, WORK, ENDLESS_SIZE, STEPS, OLDEST, NEWEST, ROW] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
/** Rivals whose turns are nearer than this part of their cost are level, since sums of costs are rounded. */
const SLACK = 1e-9;

/**
 * Returns the part of a rival's load that goes before a job: the part that brings the rival level, and then one more
 * step if that is older than the job. The rival's steps are taken to have arrived at an even pace.
 */
export function partAhead(level: number, steps: number, oldest: number, newest: number, arrival: number): number {
  // A load that costs nothing has no level.
  if (!(level > -SLACK)) return 0;
  const next = oldest + ((newest - oldest) * level * steps) / Math.max(steps - 1, 1);
  return Math.min(Math.max(level, 0) + (next < arrival ? 1 / steps : 0), 1);
}

/**
 * A queue's children that have jobs waiting, with its own jobs under its own name. Every estimate goes through all of
 * them, so they are kept as rows of numbers.
 */
export class Rivals {
  readonly #starts = new Map<QueueInfo, number>();
  readonly #rows: number[] = [];

  constructor(private readonly standingOf: (rival: QueueInfo) => Standing) {}

  add(rival: QueueInfo, { arrival }: QueueEntry, { load, steps }: Waiting): void {
    const rows = this.#rows;
    let at = this.#starts.get(rival);
    if (at === undefined) {
      const { weight, usage } = this.standingOf(rival);
      at = rows.push(weight, usage, 0, 0, 0, 0, arrival, arrival) - ROW;
      this.#starts.set(rival, at);
    }
    (rows[at + SIZE] as number) += load.size;
    (rows[at + WORK] as number) += load.work;
    (rows[at + ENDLESS_SIZE] as number) += load.endlessSize;
    (rows[at + STEPS] as number) += steps;
    rows[at + OLDEST] = Math.min(rows[at + OLDEST] as number, arrival);
    rows[at + NEWEST] = Math.max(rows[at + NEWEST] as number, arrival);
  }

  /**
   * Returns the load that is ahead of a job among one rival's own, with as much of each other's as brings that other
   * level. Usage is made up for with jobs that take `usualMs`.
   */
  levelWith(own: QueueInfo, load: Load, arrival: number, usualMs: number): Load {
    const rows = this.#rows;
    const ownAt = this.#starts.get(own) ?? -1;
    const { weight, usage } =
      ownAt < 0
        ? this.standingOf(own)
        : { weight: rows[ownAt + WEIGHT] as number, usage: rows[ownAt + USAGE] as number };
    const share = (load.cost + usage * usualMs) / weight;
    let size = 0;
    let work = 0;
    let endlessSize = 0;
    for (let at = 0; at < rows.length; at += ROW) {
      const due = share * (rows[at + WEIGHT] as number) - (rows[at + USAGE] as number) * usualMs;
      const level = due / costOf(rows[at + WORK] as number, rows[at + ENDLESS_SIZE] as number);
      if (at === ownAt || level < -SLACK) continue;
      const part = partAhead(
        level,
        rows[at + STEPS] as number,
        rows[at + OLDEST] as number,
        rows[at + NEWEST] as number,
        arrival,
      );
      size += (rows[at + SIZE] as number) * part;
      work += (rows[at + WORK] as number) * part;
      endlessSize += (rows[at + ENDLESS_SIZE] as number) * part;
    }
    return new Load(size, work, endlessSize).add(load);
  }
}
