import type { Generations } from "../generations.ts";
import type { Account } from "../queues/account.ts";
import { Blockage, type Excess, type Meter, type QuotaYielder } from "../queues/meter.ts";
import { hasHigherPriority } from "../queues/priority.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { Step } from "../requests/steps.ts";
import { Heap } from "../structures/heap.ts";
import type { Vector } from "../structures/vector.ts";
import type { JobTerms } from "../types.ts";
import { both, type Obstacle } from "./obstacle.ts";
import type { FitVerdict } from "./verdict.ts";

/** When a search for victims may be made again. */
export interface VictimRetry {
  /** The generation of `searches` in which the last search was made. There is no new search within it. */
  readonly generation: number;
  /** The next search waits for this generation or for this time, whichever comes first. */
  readonly atGeneration: number;
  readonly atMs: number;
  /** At this time a task loses the protection of its minRuntime, so a search is due even if nothing has changed. */
  readonly protectedUntilMs: number;
}

/** One step of a job, as it waits in a queue. */
export class QueueEntry {
  /** These terms give the entry its place. They never change, and are repeated here for the many comparisons. */
  readonly isBorrower: boolean;
  readonly isRepair: boolean;
  readonly priority: number;
  readonly arrival: number;
  /** An entry that has a reservation is left out of its class's order. */
  isReserved = false;
  /** The generation of `searches` in which the entry last looked for a reservation. */
  reservationTriedAt?: number;
  retry?: VictimRetry;

  constructor(
    public terms: JobTerms,
    public step: Step,
    readonly equivClass: EquivalenceClass,
    /** The order in which entries were made, which settles ties. */
    readonly serial: number,
  ) {
    this.isBorrower = equivClass.isBorrower;
    this.isRepair = terms.isRepair ?? false;
    this.priority = terms.priority;
    this.arrival = terms.arrival;
  }

  get queue(): QueueInfo {
    return this.equivClass.queue;
  }

  get account(): Account {
    return this.equivClass.account;
  }

  keepsItsPlaceWith({ isRepair = false, priority, arrival }: JobTerms): boolean {
    return isRepair === this.isRepair && priority === this.priority && arrival === this.arrival;
  }
}

export function compareUrgency(a: QueueEntry, b: QueueEntry): number {
  return (
    Number(a.isBorrower) - Number(b.isBorrower) || Number(b.isRepair) - Number(a.isRepair) || b.priority - a.priority
  );
}

/** Whether `a` takes over what was promised to `b`. */
export function isMoreUrgent(a: QueueEntry, b: QueueEntry): boolean {
  if (a.isBorrower !== b.isBorrower) return b.isBorrower;
  return a.queue === b.queue ? compareUrgency(a, b) < 0 : !b.isRepair && hasHigherPriority(a, b);
}

/** Orders entries by priority, then by age. */
export function compareEntries(a: QueueEntry, b: QueueEntry): number {
  return compareUrgency(a, b) || a.arrival - b.arrival || a.serial - b.serial;
}

/** What the jobs of a class have in common, other than their requests. */
export interface Conditions {
  /** The tasks' time limit, which is infinite if they have none. */
  readonly limitMs: number;
  /** The quota that is reserved for the job. A job that has some is in a class of its own. */
  readonly reservedQuota: Vector | undefined;
  /** The jobs are not running yet, and some limit counts running jobs. */
  readonly isStart: boolean;
  /** The job may preempt less than others like it, so it cannot stand for them, and is in a class of its own. */
  readonly isApart?: boolean;
  /** The jobs go after all others, and neither reserve nor preempt. */
  readonly isBorrower?: boolean;
}

/** One user's jobs in one queue with the same requests. If the first cannot start, none can, so only it is tried. */
export class EquivalenceClass implements QuotaYielder {
  /** The conditions are repeated here, since very many classes are tested for eligibility. */
  readonly #limitMs: number;
  readonly #reservedQuota: Vector | undefined;
  readonly #isStart: boolean;
  readonly isBorrower: boolean;
  readonly entries = new Heap<QueueEntry>(compareEntries);
  /** How many entries the class has, including those with a reservation. */
  size = 0;
  /** The entry by which the class is sorted in its account's backlog. */
  first: QueueEntry | undefined;
  /** For each request, the generation of `queueOrder` in which it must leave the quota to a job ahead. */
  #yieldsIn: number[] | undefined;

  constructor(
    readonly key: string,
    readonly queue: QueueInfo,
    readonly account: Account,
    /** The verdict on each of the class's requests. */
    readonly verdicts: readonly FitVerdict[],
    readonly conditions: Conditions,
    private readonly generations: Generations,
  ) {
    this.#limitMs = conditions.limitMs;
    this.#reservedQuota = conditions.reservedQuota;
    this.#isStart = conditions.isStart;
    this.isBorrower = conditions.isBorrower ?? false;
  }

  /** Returns the nearest limit that the request would exceed. */
  blocker({ total }: PlacementRequest): Meter | undefined {
    return this.account.blocker(total, this.#reservedQuota, this.#isStart);
  }

  excess(request: PlacementRequest): Excess | undefined {
    const meter = this.blocker(request);
    return meter?.excess(request.total, this.#reservedQuota, this.account.keptFrom(meter, request.total));
  }

  /** Whether the request at this position may be charged. A limit that blocks it is marked, for the hints to find. */
  isWithinLimits(at: number): boolean {
    return !this.#blockageOf(at) && this.#yieldsIn?.[at] !== this.generations.queueOrder;
  }

  get isYielding(): boolean {
    return this.#yieldsIn?.includes(this.generations.queueOrder) ?? false;
  }

  /** Has the request at this position leave the quota to a job ahead, for one generation of `queueOrder` at most. */
  yieldQuota(at: number, generation: number): void {
    for (const meter of this.account.limits) meter.yielders = (meter.yielders ?? new Set()).add(this);
    this.#yieldsIn ??= [];
    this.#yieldsIn[at] = generation;
  }

  stopYielding(): void {
    this.#yieldsIn = undefined;
  }

  /** Whether trying to place the class's first entry could be of use. */
  isEligible(): boolean {
    for (let at = 0; at < this.verdicts.length; at++) {
      if (!this.verdicts[at]?.refusalFor(this.#limitMs) && this.isWithinLimits(at)) return true;
    }
    return false;
  }

  /** Returns what keeps the class from being eligible for as long as it stands. A yield is too brief to be one. */
  obstacle(): Obstacle | undefined {
    let all: Obstacle | undefined;
    for (let at = 0; at < this.verdicts.length; at++) {
      const obstacle = this.verdicts[at]?.refusalFor(this.#limitMs) ?? this.#blockageOf(at);
      if (!obstacle) return undefined;
      all = all ? both(all, obstacle) : obstacle;
    }
    return all;
  }

  #blockageOf(at: number): Blockage | undefined {
    const blocker = this.blocker((this.verdicts[at] as FitVerdict).request);
    if (blocker) blocker.blockage ??= new Blockage();
    return blocker?.blockage;
  }
}
