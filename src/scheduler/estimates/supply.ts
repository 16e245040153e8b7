// Arithmetic for rough estimates. Resources are one fluid, and a job starts once enough has come free for it and for
// all that is ahead of it.

/** Tasks are taken to end together while they are at most this part of all that have ended by then. */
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
  add(other: Load, mostCost = Infinity): this {
    if (mostCost <= 0) return this;
    const part = Math.min(mostCost / other.cost, 1);
    this.size += other.size * part;
    this.work += other.work * part;
    this.endlessSize += other.endlessSize * part;
    return this;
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
    const meanMs = ahead.size > 0 ? Math.round(ahead.work / ahead.size) : Infinity;
    // What goes to endless tasks never comes back. The rest comes back again after each wave of the usual length.
    let taken = ahead.endlessSize;
    const lumps = [{ size: free, endMs: nowMs }, ...this.#lumps].map((lump) => {
      const left = Math.max(lump.size - taken, 0);
      taken -= lump.size - left;
      return { size: left, endMs: Math.max(lump.endMs, nowMs) };
    });
    const isEnough = (atMs: number): boolean => {
      let atOnce = 0;
      let inAll = 0;
      for (const lump of lumps) {
        if (lump.endMs > atMs) break;
        atOnce += lump.size;
        inAll += lump.size * (1 + Math.floor((atMs - lump.endMs) / meanMs));
      }
      return atOnce >= needed && inAll >= needed + ahead.size * (1 - SLACK);
    };
    let low = nowMs;
    let high = nowMs + LONGEST_WAIT_MS;
    if (!isEnough(high)) return Infinity;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (isEnough(middle)) high = Math.max(middle, low);
      else low = middle + 1;
    }
    return high;
  }
}
