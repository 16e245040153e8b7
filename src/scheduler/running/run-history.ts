// How long each user's recent tasks ran, and what that says of a task that waits or runs now.

import { GPU } from "../../model/gpus.ts";
import type { JobTerms, PastRun, Shape, UserRuns } from "../types.ts";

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
    const votes: { readonly ms: number; readonly say: number }[] = [];
    let left = this.#poll(terms, shape, ranMs, (ms, say) => votes.push({ ms, say })) / 2;
    for (const { ms, say } of votes.sort((a, b) => a.ms - b.ms)) {
      left -= say;
      if (left <= 0) return Math.ceil(ms);
    }
    return terms.timeLimitMs ?? Infinity;
  }

  /** Says how long tasks like this one run on average, which is what counts in a sum of many. */
  meanMs(terms: JobTerms, shape: Shape): number {
    let sum = 0;
    const says = this.#poll(terms, shape, 0, (ms, say) => (sum += ms * say));
    return says > 0 ? sum / says : (terms.timeLimitMs ?? Infinity);
  }

  /**
   * Has each past run vote for a length above `ranMs`, and returns the sum of their says. A run that had another time
   * limit votes for the same part of this task's.
   */
  #poll(terms: JobTerms, shape: Shape, ranMs: number, vote: (ms: number, say: number) => void): number {
    const { user = "", timeLimitMs: limitMs = Infinity, endless } = terms;
    if (endless) return 0;
    const kind = kindOf(terms, shape);
    let says = 0;
    const count = (ms: number, say: number): void => {
      vote(Math.min(ms, limitMs), say);
      says += say;
    };
    const ask = (run: PastRun, say: number): void => {
      const ms = run.limitMs && limitMs < Infinity ? (run.ranMs * limitMs) / run.limitMs : run.ranMs;
      if (ms > ranMs) count(ms, say);
      else count(ranMs * LATE.by, say * LATE.part * (ms / ranMs) ** LATE.power);
    };
    const own = this.#byUser.get(user) ?? [];
    for (let at = own.length - 1, say = 1; at >= 0; at--, say *= FADING) {
      const run = own[at] as PastRun;
      ask(run, say * likeness(run, kind));
    }
    if (says < ENOUGH) for (const run of this.#ofAll) ask(run, OF_ANYONE);
    // A running task is guessed to be halfway, and a waiting one to take its limit.
    if (ranMs > 0 || limitMs < Infinity) count(ranMs > 0 ? 2 * ranMs : limitMs, OF_A_GUESS);
    return says;
  }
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
