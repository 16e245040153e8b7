// `order: responsive`: the job whose wait is longest for its length goes first, so short jobs do not sit behind long ones.
// Every span of time here is a multiple of the queue's own pace, so it suits jobs of seconds and of days alike.
import type { Account } from "./account.ts";
import { compareTickets, type Ticket } from "./line.ts";

/** A job that has waited this many paces goes ahead of all that have not. */
const PATIENCE = 3;
/** Every job counts as having waited this many paces more, so that a short one has a rank as soon as it comes. */
const HEAD_START = 1 / 10;
/** Below this many paces, a difference in length is not felt. */
const SHORTEST = 1 / 1000;
/** The pace follows about this many of a queue's last tasks, and a habit this many of a user's. */
const [PACE_MEMORY, HABIT_MEMORY] = [5000, 3];
const MOST_LIMITS_REMEMBERED = 16;

/** How long a queue's work lasts: the mean run time of the task that one finds running at a random moment. */
export class Pace {
  #runs = 0;
  #squares = 0;

  /** Zero until a task has ended. */
  get ms(): number {
    return this.#runs > 0 ? this.#squares / this.#runs : 0;
  }

  learn(ranMs: number): void {
    this.#runs += ranMs - this.#runs / PACE_MEMORY;
    this.#squares += ranMs * ranMs - this.#squares / PACE_MEMORY;
  }

  imitate(other: Pace): void {
    this.#runs = other.#runs;
    this.#squares = other.#squares;
  }
}

/** How long one user's tasks run. The means are geometric, since run times differ by factors. */
export class Habits {
  #usualMs: number | undefined;
  /** One user's jobs with one time limit tend to be one kind of job. The least recent is first. */
  readonly #byLimit = new Map<number, number>();

  learn(ranMs: number, limitMs: number): void {
    const blend = (meanMs = ranMs): number => meanMs * (ranMs / meanMs) ** (1 / HABIT_MEMORY);
    const alikeMs = blend(this.#byLimit.get(limitMs));
    this.#usualMs = blend(this.#usualMs);
    this.#byLimit.delete(limitMs);
    this.#byLimit.set(limitMs, alikeMs);
    if (this.#byLimit.size > MOST_LIMITS_REMEMBERED) this.#byLimit.delete(this.#byLimit.keys().next().value as number);
  }

  imitate(other: Habits): void {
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

/** A task of the account has run for this long. A queue learns only while it is responsive. */
export function learn(
  { queue: { pace, policy }, habits }: Account,
  ranMs: number,
  limitMs = Number.POSITIVE_INFINITY,
): void {
  if (policy.order !== "responsive") return;
  pace.learn(ranMs);
  habits.learn(Math.max(ranMs, SHORTEST * pace.ms, 1), limitMs);
}

/** Who goes first. While a job ahead has a reservation, the room beside it goes to the shortest. */
export function compareResponsively(a: Ticket, b: Ticket, nowMs: number, isBackfill: boolean): number {
  if (a.priority !== b.priority) return compareTickets(a, b);
  const paceMs = a.line.account.queue.pace.ms;
  if (isBackfill) return expectedMs(a, paceMs) - expectedMs(b, paceMs) || compareTickets(a, b);
  const [aWaitedMs, bWaitedMs] = [nowMs - (a.terms.sinceMs ?? nowMs), nowMs - (b.terms.sinceMs ?? nowMs)];
  if (paceMs > 0 && Math.max(aWaitedMs, bWaitedMs) > PATIENCE * paceMs) return compareTickets(a, b);
  const startMs = HEAD_START * paceMs;
  const lead = (bWaitedMs + startMs) / expectedMs(b, paceMs) - (aWaitedMs + startMs) / expectedMs(a, paceMs);
  return lead || compareTickets(a, b);
}

function expectedMs({ line: { account, conditions } }: Ticket, paceMs: number): number {
  return account.habits.expectedMs(conditions.limitMs, paceMs);
}
