// `order: responsive`: the job whose wait is longest for its length goes first, so short jobs do not sit behind long ones.
// Every span of time here is a multiple of the queue's own pace, so it suits jobs of seconds and of days alike.

import { compareEntries, type QueueEntry } from "../backlog/equivalence-class.ts";
import type { Account } from "./account.ts";

/** A job that has waited this many paces goes ahead of all that have not. */
const PATIENCE = 3;
/** Every job counts as having waited this many paces more, so that a short one has a rank as soon as it comes. */
const HEAD_START = 1 / 10;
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

/** Learns from a task of the account that ran for this long. A queue learns only while it is responsive. */
export function learn(
  { queue: { pace, policy }, runTimes }: Account,
  ranMs: number,
  limitMs = Number.POSITIVE_INFINITY,
): void {
  if (policy.order !== "responsive") return;
  pace.learn(ranMs);
  runTimes.learn(Math.max(ranMs, SHORTEST * pace.ms, 1), limitMs);
}

/** Orders two entries. While a job ahead has a reservation, backfill takes the shortest first. */
export function compareResponsively(a: QueueEntry, b: QueueEntry, nowMs: number, isBackfill: boolean): number {
  if (a.priority !== b.priority) return compareEntries(a, b);
  const paceMs = a.equivClass.account.queue.pace.ms;
  if (isBackfill) return expectedMs(a, paceMs) - expectedMs(b, paceMs) || compareEntries(a, b);
  const [aWaitedMs, bWaitedMs] = [nowMs - (a.terms.sinceMs ?? nowMs), nowMs - (b.terms.sinceMs ?? nowMs)];
  if (paceMs > 0 && Math.max(aWaitedMs, bWaitedMs) > PATIENCE * paceMs) return compareEntries(a, b);
  const startMs = HEAD_START * paceMs;
  const lead = (bWaitedMs + startMs) / expectedMs(b, paceMs) - (aWaitedMs + startMs) / expectedMs(a, paceMs);
  return lead || compareEntries(a, b);
}

function expectedMs({ equivClass: { account, conditions } }: QueueEntry, paceMs: number): number {
  return account.runTimes.expectedMs(conditions.limitMs, paceMs);
}
