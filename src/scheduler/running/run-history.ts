// How long each user's recent tasks ran, and what that says of a task that waits or runs now.

import { GPU } from "../../model/gpus.ts";
import type { JobTerms, PastRun, Shape, UserRuns } from "../types.ts";
import { Poll } from "./poll.ts";

const MOST_USERS = 2000;
const MOST_OF_A_USER = 48;
/** One array of many tasks must not make all else be forgotten. */
const MOST_ALIKE = 12;
const MOST_OF_ALL = 64;
const LONGEST_NAME = 40;

/** A user's run has this much of the say of the one after it. */
const FADING = 0.9;
/** A run has so many times the say if it shares the task's time limit, size or name. */
const ALIKE = { limit: 8, size: 4, name: 4 };
/** The say of each run of any user. They are asked only if the user's own have less than `ENOUGH` together. */
const OF_ANYONE = 0.1;
const ENOUGH = 40;
/** A run that the task has outlived says that it is a little late, with a part of its say that soon fades. */
const LATE = { by: 1.25, part: 0.1, power: 4 };
/** The say of a guess that needs no past. It decides where nothing like the task has run for nearly so long. */
const OF_A_GUESS = 1;

type Kind = Omit<PastRun, "ranMs">;

/** The last runs of the users who have run something most recently. */
export class RunHistory {
  /** Each user's runs are in the order of their ends, and so are the users. */
  readonly #byUser = new Map<string, PastRun[]>();
  readonly #ofAll: PastRun[] = [];
  readonly #changed = new Set<string>();
  readonly #poll = new Poll(MOST_OF_A_USER + MOST_OF_ALL + 1);

  learn(terms: JobTerms, shape: Shape, ranMs: number): void {
    const { user = "" } = terms;
    this.add(user, Object.assign(kindOf(terms, shape), { ranMs }));
    this.#changed.add(user);
  }

  add(user: string, run: PastRun): void {
    const runs = this.#byUser.get(user) ?? [];
    this.#byUser.delete(user);
    this.#byUser.set(user, runs);
    let alike = 0;
    const tooMany = runs.findLastIndex((other) => isAlike(other, run) && ++alike === MOST_ALIKE);
    if (tooMany >= 0 || runs.length === MOST_OF_A_USER) runs.splice(Math.max(tooMany, 0), 1);
    runs.push(run);
    if (this.#ofAll.push(run) > MOST_OF_ALL) this.#ofAll.shift();
    if (this.#byUser.size <= MOST_USERS) return;
    const [leastRecent = ""] = this.#byUser.keys();
    this.#byUser.delete(leastRecent);
    this.#changed.add(leastRecent);
  }

  get isEmpty(): boolean {
    return this.#byUser.size === 0;
  }

  get hasChanged(): boolean {
    return this.#changed.size > 0;
  }

  /** Returns the runs of the users for whom they have changed since the last call. A forgotten user has none. */
  takeChanged(): UserRuns[] {
    const changed = [...this.#changed].map((user) => ({ user, runs: [...(this.#byUser.get(user) ?? [])] }));
    this.#changed.clear();
    return changed;
  }

  /** Says how long a task is likely to run in all, given that it has run for `ranMs`: the median of those like it. */
  likelyMs(terms: JobTerms, shape: Shape, ranMs = 0): number {
    const poll = this.#ask(terms, shape, ranMs);
    return poll.isEmpty ? (terms.timeLimitMs ?? Infinity) : Math.ceil(poll.medianMs());
  }

  /** Says how long tasks like this one run on average, which is what counts in a sum of many. */
  meanMs(terms: JobTerms, shape: Shape): number {
    const poll = this.#ask(terms, shape, 0);
    return poll.isEmpty ? (terms.timeLimitMs ?? Infinity) : poll.meanMs();
  }

  /** Has each past run vote for a length above `ranMs`. The poll is valid until the next call. */
  #ask(terms: JobTerms, shape: Shape, ranMs: number): Poll {
    const { user = "", timeLimitMs: limitMs = Infinity, endless } = terms;
    const poll = this.#poll;
    poll.clear();
    if (endless) return poll;
    const kind = kindOf(terms, shape);
    const own = this.#byUser.get(user) ?? [];
    for (let at = own.length - 1, say = 1; at >= 0; at--, say *= FADING) {
      const run = own[at] as PastRun;
      vote(poll, run, say * likeness(run, kind), ranMs, limitMs);
    }
    if (poll.sayUpTo(Infinity) < ENOUGH) for (const run of this.#ofAll) vote(poll, run, OF_ANYONE, ranMs, limitMs);
    // A running task is guessed to be halfway, and a waiting one to take its limit.
    if (ranMs > 0 || limitMs < Infinity) poll.vote(Math.min(ranMs > 0 ? 2 * ranMs : limitMs, limitMs), OF_A_GUESS);
    return poll;
  }
}

/** A run that had another time limit votes for the same part of this task's. */
function vote(poll: Poll, run: PastRun, say: number, ranMs: number, limitMs: number): void {
  const ms = run.limitMs && limitMs < Infinity ? (run.ranMs * limitMs) / run.limitMs : run.ranMs;
  if (ms > ranMs) poll.vote(Math.min(ms, limitMs), say);
  else poll.vote(Math.min(ranMs * LATE.by, limitMs), say * LATE.part * (ms / ranMs) ** LATE.power);
}

function kindOf({ queue, name = "", timeLimitMs, minimums = [1] }: JobTerms, { resources }: Shape): Kind {
  const each = Number(resources.get(GPU) ?? resources.get("cpu") ?? 0);
  const size = each * minimums.reduce((sum, count) => sum + count, 0);
  return { queue, name: name.replace(/\d+/g, "").slice(0, LONGEST_NAME), size, limitMs: timeLimitMs };
}

function isAlike(a: Kind, b: Kind): boolean {
  return a.limitMs === b.limitMs && a.size === b.size && a.name === b.name;
}

function likeness(a: Kind, b: Kind): number {
  const byLimit = a.limitMs === b.limitMs ? ALIKE.limit : 1;
  return byLimit * (a.size === b.size ? ALIKE.size : 1) * (a.name === b.name ? ALIKE.name : 1);
}
