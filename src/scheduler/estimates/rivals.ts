import type { QueueInfo } from "../queues/queue.ts";
import { costOf, Load } from "./supply.ts";

/** How a queue, or the own jobs of one, stands under its parent. */
export interface Standing {
  readonly weight: number;
  /** What it uses and has used, as a size. It is negative for a queue that lacks some of its min. */
  readonly usage: number;
}

const [WEIGHT, USAGE, SIZE, WORK, ENDLESS_SIZE, ROW] = [0, 1, 2, 3, 4, 5];

/**
 * A queue's children that have jobs waiting, with its own jobs under its own name. Every estimate goes through all of
 * them, so they are kept as rows of numbers.
 */
export class Rivals {
  readonly #starts = new Map<QueueInfo, number>();
  readonly #rows: number[] = [];

  constructor(private readonly standingOf: (rival: QueueInfo) => Standing) {}

  add(rival: QueueInfo, { size, work, endlessSize }: Load): void {
    const rows = this.#rows;
    let at = this.#starts.get(rival);
    if (at === undefined) {
      const { weight, usage } = this.standingOf(rival);
      at = rows.push(weight, usage, 0, 0, 0) - ROW;
      this.#starts.set(rival, at);
    }
    (rows[at + SIZE] as number) += size;
    (rows[at + WORK] as number) += work;
    (rows[at + ENDLESS_SIZE] as number) += endlessSize;
  }

  /**
   * Returns a load of one queue's, with as much of each rival's as brings that rival level. A rival makes up for
   * another's usage with jobs that take `usualMs`.
   */
  levelWith(queue: QueueInfo, load: Load, usualMs: number): Load {
    const rows = this.#rows;
    const own = this.#starts.get(queue) ?? -1;
    const { weight, usage } =
      own < 0 ? this.standingOf(queue) : { weight: rows[own + WEIGHT] as number, usage: rows[own + USAGE] as number };
    const share = (load.cost + usage * usualMs) / weight;
    let size = 0;
    let work = 0;
    let endlessSize = 0;
    for (let at = 0; at < rows.length; at += ROW) {
      const due = share * (rows[at + WEIGHT] as number) - (rows[at + USAGE] as number) * usualMs;
      if (at === own || due <= 0) continue;
      const part = Math.min(due / costOf(rows[at + WORK] as number, rows[at + ENDLESS_SIZE] as number), 1);
      size += (rows[at + SIZE] as number) * part;
      work += (rows[at + WORK] as number) * part;
      endlessSize += (rows[at + ENDLESS_SIZE] as number) * part;
    }
    return new Load(size, work, endlessSize).add(load);
  }
}
