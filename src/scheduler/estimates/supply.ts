// Arithmetic for rough estimates. Resources are one fluid, and a job starts once enough has come free for it and for
// all that is ahead of it.

/** Tasks that will end, or the waves of them, are lumped with those up to this part of all that ends before. */
const COARSENESS = 1 / 16;
/** Sums of sizes are rounded. */
const SLACK = 1e-9;
const LONGEST_WAIT_MS = 2 ** 40;
/** Where work must be compared, a task with no known end counts as this long. */
const ENDLESS_MS = 7 * 86_400_000;

/** Waiting tasks, summed. */
export class Load {
  constructor(
    /** The size of the tasks that will end, and the sum of each one's size times its length. */
    public size = 0,
    public work = 0,
    public endlessSize = 0,
  ) {}

  /** What the load costs its owner in fair share. */
  get cost(): number {
    return this.work + this.endlessSize * ENDLESS_MS;
  }

  addTasks(size: number, lengthMs: number): void {
    if (lengthMs === Infinity) this.endlessSize += size;
    else {
      this.size += size;
      this.work += size * Math.max(lengthMs, 1);
    }
  }

  /** Adds the other load, or as much of it as has that cost. */
  add(other: Load, mostCost = Infinity): void {
    const part = mostCost >= other.cost ? 1 : mostCost / other.cost;
    this.size += other.size * part;
    this.work += other.work * part;
    this.endlessSize += other.endlessSize * part;
  }
}

/** When running tasks give back what they hold. */
export class Supply {
  readonly #lumps: { size: number; endMs: number }[] = [];
  #size = 0;

  /** Tasks must be added in the order of their ends. */
  add(size: number, endMs: number): void {
    if (size === 0) return;
    const last = this.#lumps.at(-1);
    this.#size += size;
    const isNear = last && endMs < Infinity && last.size + size <= this.#size * COARSENESS;
    if (last && (isNear || last.endMs === endMs)) [last.size, last.endMs] = [last.size + size, endMs];
    else this.#lumps.push({ size, endMs });
  }

  /** Says when a job of this size starts behind a load, given that `free` can be used from `nowMs` on. */
  startOf(size: number, ahead: Load, free: number, nowMs: number): number {
    // A job that is larger than all that runs also needs what is idle, and has that once all else has ended.
    const needed = Math.min(size, this.#size + free) * (1 - SLACK);
    const meanMs = ahead.size > 0 ? ahead.work / ahead.size : Infinity;
    const isEnough = (atMs: number): boolean => {
      let [taken, atOnce, inAll] = [ahead.endlessSize, 0, 0];
      const count = (lump: number, endMs: number): void => {
        const left = Math.max(lump - taken, 0);
        taken -= lump - left;
        atOnce += left;
        inAll += left * (1 + Math.floor((atMs - endMs) / meanMs));
      };
      count(free, nowMs);
      for (const lump of this.#lumps) {
        if (lump.endMs > atMs) break;
        count(lump.size, Math.max(lump.endMs, nowMs));
      }
      return atOnce >= needed && inAll >= needed + ahead.size * (1 - SLACK);
    };
    let [low, high] = [nowMs, nowMs + LONGEST_WAIT_MS];
    if (!isEnough(high)) return Infinity;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (isEnough(middle)) high = Math.max(middle, low);
      else low = middle + 1;
    }
    return high;
  }
}
