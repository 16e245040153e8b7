import type { Account } from "../queues/account.ts";
import type { Excess, Meter } from "../queues/meter.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { Step } from "../requests/steps.ts";
import { Heap } from "../structures/heap.ts";
import type { Vector } from "../structures/vector.ts";
import type { Terms } from "../types.ts";
import type { FitVerdict } from "./verdict.ts";

/** A job's place in a line. */
export class QueueEntry {
  /** Of its terms, those that give its place. They never change, and are at hand for the many comparisons. */
  readonly isRepair: boolean;
  readonly priority: number;
  readonly arrival: number;
  /** It is out of its line while it has a reservation. */
  isReserved = false;
  /** The version at which it last asked for a reservation. */
  reservationTriedAt?: number;
  /** When a search for victims, which failed, may be made again. */
  retry?: {
    readonly version: number;
    readonly atVersion: number;
    readonly atMs: number;
    readonly protectedUntilMs: number;
  };

  constructor(
    public terms: Terms,
    public step: Step,
    readonly equivClass: EquivalenceClass,
    /** Settles ties. */
    readonly serial: number,
  ) {
    this.isRepair = terms.isRepair ?? false;
    this.priority = terms.priority;
    this.arrival = terms.arrival;
  }

  keepsItsPlaceWith({ isRepair = false, priority, arrival }: Terms): boolean {
    return isRepair === this.isRepair && priority === this.priority && arrival === this.arrival;
  }
}

export function compareUrgency(a: QueueEntry, b: QueueEntry): number {
  return Number(b.isRepair) - Number(a.isRepair) || b.priority - a.priority;
}

/** Priority, then age. */
export function compareEntries(a: QueueEntry, b: QueueEntry): number {
  return compareUrgency(a, b) || a.arrival - b.arrival || a.serial - b.serial;
}

/** What a line's jobs have in common, other than their asks. */
export interface Conditions {
  /** Infinite if they have no time limit. */
  readonly limitMs: number;
  /** The quota that is held for it. A job that has some waits in a line of its own. */
  readonly reservedQuota: Vector | undefined;
  /** They are not running yet, and some limit counts running jobs. */
  readonly isStart: boolean;
}

/** One user's jobs in one queue that ask for the same. If the first cannot start, none can, so only it is tried. */
export class EquivalenceClass {
  /** Its conditions, at hand: very many lines are asked whether they are eligible. */
  readonly #limitMs: number;
  readonly #reservedQuota: Vector | undefined;
  readonly #isStart: boolean;
  readonly entries = new Heap<QueueEntry>(compareEntries);
  /** Reserved ones too. */
  size = 0;
  /** The first of them, by which its account has filed it. */
  first: QueueEntry | undefined;
  /** For each gate, the epoch in which it must leave the quota to a job ahead. Good for one version of the account. */
  #yields: { readonly version: number; readonly epochs: number[] } | undefined;

  constructor(
    readonly key: string,
    readonly account: Account,
    /** One for each of its asks. */
    readonly verdicts: readonly FitVerdict[],
    readonly conditions: Conditions,
    private readonly backlog: { readonly epoch: number },
  ) {
    this.#limitMs = conditions.limitMs;
    this.#reservedQuota = conditions.reservedQuota;
    this.#isStart = conditions.isStart;
  }

  /** The nearest limit that the ask would pass. */
  blocker({ total }: PlacementRequest): Meter | undefined {
    return this.account.blocker(total, this.#reservedQuota, this.#isStart);
  }

  excess(request: PlacementRequest): Excess | undefined {
    return this.blocker(request)?.excess(request.total, this.#reservedQuota);
  }

  isWithinLimits(verdict: number): boolean {
    const blocker = this.blocker((this.verdicts[verdict] as FitVerdict).request);
    if (blocker) blocker.hasBlocked = true;
    return !blocker && this.#yieldEpochs?.[verdict] !== this.backlog.epoch;
  }

  get isYielding(): boolean {
    return this.#yieldEpochs?.includes(this.backlog.epoch) ?? false;
  }

  yieldQuota(verdict: number, epoch: number): void {
    for (const meter of this.account.limits) meter.hasYielders = true;
    const epochs = this.#yieldEpochs ?? [];
    epochs[verdict] = epoch;
    this.#yields = { version: this.account.version, epochs };
  }

  /** Whether trying it could be of use. */
  isEligible(): boolean {
    for (let at = 0; at < this.verdicts.length; at++) {
      if (this.verdicts[at]?.admits(this.#limitMs) && this.isWithinLimits(at)) return true;
    }
    return false;
  }

  get #yieldEpochs(): number[] | undefined {
    return this.#yields && this.#yields.version === this.account.version ? this.#yields.epochs : undefined;
  }
}
