// Arithmetic for rough estimates. Resources are one fluid, and a job starts once enough has come free for it and for
// all that is ahead of it.

/** Tasks are taken to end together while they are at most this part of all that have ended by then. */
const COARSENESS = 1 / 16;
/** Sums of sizes are rounded. */
const SLACK = 1e-9;
const LONGEST_WAIT_MS = 2 ** 40;
/** Where work must be compared, a task with no known end counts as this long. */
const ENDLESS_MS = 7 * 86_400_000;

/** What a load costs its owner in fair share. */
export function costOf(work: number, endlessSize: number): number {
  return work + endlessSize * ENDLESS_MS;
}

/** Waiting tasks, summed. */
export class Load {
  constructor(
    /** The size of the tasks that will end, and the sum of each one's size times its length. */
    public size = 0,
    public work = 0,
    public endlessSize = 0,
  ) {}

  get cost(): number {
    return costOf(this.work, this.endlessSize);
  }

  addTasks(size: number, lengthMs: number): void {
    if (lengthMs === Infinity) this.endlessSize += size;
    else {
      this.size += size;
      this.work += size * Math.max(lengthMs, 1);
    }
  }

  /** Adds the other load, or a part of it. */
  add(other: Load, part = 1): this {
    this.size += other.size * part;
    this.work += other.work * part;
    this.endlessSize += other.endlessSize * part;
    return this;
  }
}

/** When running tasks give back what they hold. */
export class Supply {
  /** Tasks that end together are one lump. */
  readonly #sizes: number[] = [];
  readonly #endsMs: number[] = [];
  #size = 0;

  /** Tasks must be added in the order of their ends. */
  add(size: number, endMs: number): void {
    if (size === 0) return;
    const last = this.#sizes.length - 1;
    const joined = (this.#sizes[last] ?? Infinity) + size;
    this.#size += size;
    const isNear = (endMs < Infinity && joined <= this.#size * COARSENESS) || this.#endsMs[last] === endMs;
    const at = isNear ? last : last + 1;
    this.#sizes[at] = isNear ? joined : size;
    this.#endsMs[at] = endMs;
  }

  /** Says when a job of this size starts behind a load, given that `free` can be used from `nowMs` on. */
  startOf(size: number, ahead: Load, free: number, nowMs: number): number {
    // A job that is larger than all that runs also needs what is idle, and has that once all else has ended.
    const needed = Math.min(size, this.#size + free) * (1 - SLACK);
    const neededInAll = needed + ahead.size * (1 - SLACK);
    const meanMs = ahead.size > 0 ? Math.round(ahead.work / ahead.size) : Infinity;
    const isEnough = (atMs: number): boolean => {
      // What goes to endless tasks never comes back. The rest comes back again after each wave of the usual length.
      let taken = ahead.endlessSize;
      let atOnce = 0;
      let inAll = 0;
      for (let at = -1; at < this.#sizes.length; at++) {
        const endMs = at < 0 ? nowMs : Math.max(this.#endsMs[at] as number, nowMs);
        if (endMs > atMs) break;
        const lump = at < 0 ? free : (this.#sizes[at] as number);
        const left = Math.max(lump - taken, 0);
        taken -= lump - left;
        atOnce += left;
        inAll += left * (1 + Math.floor((atMs - endMs) / meanMs));
        if (atOnce >= needed && inAll >= neededInAll) return true;
      }
      return false;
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
