// The means by which `order: responsive` compares jobs. Every queue keeps them, so that a change of order finds them.

/** Below this many paces, a difference in length is not felt. */
const SHORTEST = 1 / 1000;
/** A queue's pace follows about this many of its last tasks, and a user's mean this many of the user's. */
const [PACE_MEMORY, USER_MEMORY] = [5000, 3];
const MOST_LIMITS_REMEMBERED = 16;

/** How long a queue's work lasts: the mean run time of the task that one finds running at a random moment. */
export class Pace {
  #runs = 0;
  #squares = 0;

  /** The pace is zero until a task has ended. */
  get ms(): number {
    return this.#runs > 0 ? this.#squares / this.#runs : 0;
  }

  /** A shorter run counts as this long. */
  get shortestMs(): number {
    return Math.max(SHORTEST * this.ms, 1);
  }

  learn(ranMs: number): void {
    this.#runs += ranMs - this.#runs / PACE_MEMORY;
    this.#squares += ranMs * ranMs - this.#squares / PACE_MEMORY;
  }

  copyFrom(other: Pace): void {
    this.#runs = other.#runs;
    this.#squares = other.#squares;
  }
}

/** How long one user's tasks run. The means are geometric, since run times differ by factors. */
export class UserRunTimes {
  #usualMs: number | undefined;
  /** One user's jobs with one time limit tend to be one kind of job. The least recently used limit is first. */
  readonly #byLimit = new Map<number, number>();

  learn(ranMs: number, limitMs: number): void {
    const blend = (meanMs = ranMs): number => meanMs * (ranMs / meanMs) ** (1 / USER_MEMORY);
    const alikeMs = blend(this.#byLimit.get(limitMs));
    this.#usualMs = blend(this.#usualMs);
    this.#byLimit.delete(limitMs);
    this.#byLimit.set(limitMs, alikeMs);
    if (this.#byLimit.size > MOST_LIMITS_REMEMBERED) this.#byLimit.delete(this.#byLimit.keys().next().value as number);
  }

  copyFrom(other: UserRunTimes): void {
    this.#usualMs = other.#usualMs;
    for (const [limitMs, alikeMs] of other.#byLimit) this.#byLimit.set(limitMs, alikeMs);
  }

  /** The user's recent tasks, those of them with this limit, and the limit itself each have an equal say. */
  expectedMs(limitMs: number, paceMs: number): number {
    const statedMs = Number.isFinite(limitMs) ? limitMs : paceMs;
    const usualMs = Math.min(this.#usualMs ?? statedMs, limitMs);
    const alikeMs = Math.min(this.#byLimit.get(limitMs) ?? usualMs, limitMs);
    return Math.max(Math.cbrt(usualMs * alikeMs * statedMs), 1);
  }
}
