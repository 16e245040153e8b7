import type { JobState } from "../../model/lifecycles/job.ts";
import type { LiveJob } from "./live-job.ts";

/** One user's live jobs in one queue. */
export interface Holding {
  readonly queue: string;
  readonly user: string;
  /** How many there are, with those that stand for swarms. */
  size: number;
  /** How many of those that are listed are in each state. */
  readonly states: Map<JobState, number>;
}

interface Counted {
  readonly holding: Holding;
  /** Undefined for a job that is not listed. */
  readonly state: JobState | undefined;
}

/** Keeps the live jobs counted by queue, user and state, so that a summary need not look at each. */
export class Census {
  readonly #holdings = new Map<string, Holding>();
  readonly #counted = new Map<LiveJob, Counted>();

  holdings(): Iterable<Readonly<Holding>> {
    return this.#holdings.values();
  }

  holdingOf(job: LiveJob): Readonly<Holding> | undefined {
    return this.#counted.get(job)?.holding;
  }

  add(job: LiveJob): void {
    const { queue, owner: user } = job.record;
    const key = keyOf(queue, user);
    const holding = this.#holdings.get(key) ?? { queue, user, size: 0, states: new Map() };
    this.#holdings.set(key, holding);
    const counted = { holding, state: job.isListed ? job.state : undefined };
    this.#counted.set(job, counted);
    count(counted, 1);
  }

  /** Call this when a job's state or queue may have changed. */
  update(job: LiveJob): void {
    const counted = this.#counted.get(job);
    if (!counted || ((counted.state ?? job.state) === job.state && counted.holding.queue === job.record.queue)) return;
    // The job is counted anew first, so that its holding keeps its place.
    this.add(job);
    this.#uncount(counted);
  }

  remove(job: LiveJob): void {
    const counted = this.#counted.get(job);
    if (counted && this.#counted.delete(job)) this.#uncount(counted);
  }

  #uncount(counted: Counted): void {
    count(counted, -1);
    const { queue, user, size } = counted.holding;
    if (size === 0) this.#holdings.delete(keyOf(queue, user));
  }
}

/** No queue's name has a space. */
function keyOf(queue: string, user: string): string {
  return `${queue} ${user}`;
}

function count({ holding, state }: Counted, change: 1 | -1): void {
  holding.size += change;
  if (state) holding.states.set(state, (holding.states.get(state) ?? 0) + change);
}
