import type { Ask } from "../ask.ts";
import type { Step } from "../steps.ts";
import { Heap } from "../structures/heap.ts";
import type { Vector } from "../structures/vector.ts";
import type { Terms } from "../types.ts";
import type { Account } from "./account.ts";
import type { Gate } from "./gate.ts";
import type { Excess, Meter } from "./meter.ts";

/** A job's place in a line. */
export class Ticket {
  /** Of its terms, those that give its place. They never change, and are at hand for the many comparisons. */
  readonly isRepair: boolean;
  readonly priority: number;
  readonly arrival: number;
  /** It is out of its line while it has a reservation. */
  isReserved = false;
  /** The version at which it last asked for a reservation. */
  askedAt?: number;
  /** When a search for victims, which failed, may be made again. */
  retry?: { readonly version: number; readonly atVersion: number; readonly atMs: number; readonly maturesAtMs: number };

  constructor(
    public terms: Terms,
    public step: Step,
    readonly line: Line,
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

export function compareUrgency(a: Ticket, b: Ticket): number {
  return Number(b.isRepair) - Number(a.isRepair) || b.priority - a.priority;
}

/** Priority, then age. */
export function compareTickets(a: Ticket, b: Ticket): number {
  return compareUrgency(a, b) || a.arrival - b.arrival || a.serial - b.serial;
}

/** What a line's jobs have in common, other than their asks. */
export interface Conditions {
  /** Infinite if they have no time limit. */
  readonly limitMs: number;
  /** The quota that is held for it. A job that has some waits in a line of its own. */
  readonly held: Vector | undefined;
  /** They are not running yet, and some limit counts running jobs. */
  readonly isStart: boolean;
}

/** One user's jobs in one queue that ask for the same. If the first cannot start, none can, so only it is tried. */
export class Line {
  /** Its conditions, at hand: very many lines are asked whether they are eligible. */
  readonly #limitMs: number;
  readonly #held: Vector | undefined;
  readonly #isStart: boolean;
  readonly tickets = new Heap<Ticket>(compareTickets);
  /** Reserved ones too. */
  size = 0;
  /** The first of them, by which its account has filed it. */
  first: Ticket | undefined;
  /** For each gate, the epoch in which it must leave the quota to a job ahead. Good for one version of the account. */
  #yields: { readonly version: number; readonly epochs: number[] } | undefined;

  constructor(
    readonly key: string,
    readonly account: Account,
    /** One for each of its asks. */
    readonly gates: readonly Gate[],
    readonly conditions: Conditions,
    private readonly room: { readonly epoch: number },
  ) {
    this.#limitMs = conditions.limitMs;
    this.#held = conditions.held;
    this.#isStart = conditions.isStart;
  }

  /** The nearest limit that the ask would pass. */
  blocker({ total }: Ask): Meter | undefined {
    return this.account.blocker(total, this.#held, this.#isStart);
  }

  excess(ask: Ask): Excess | undefined {
    return this.blocker(ask)?.excess(ask.total, this.#held);
  }

  isWithinLimits(gate: number): boolean {
    const blocker = this.blocker((this.gates[gate] as Gate).ask);
    if (blocker) blocker.hasBlocked = true;
    return !blocker && this.#yieldEpochs?.[gate] !== this.room.epoch;
  }

  get isYielding(): boolean {
    return this.#yieldEpochs?.includes(this.room.epoch) ?? false;
  }

  yieldQuota(gate: number, epoch: number): void {
    for (const meter of this.account.limits) meter.hasYielders = true;
    const epochs = this.#yieldEpochs ?? [];
    epochs[gate] = epoch;
    this.#yields = { version: this.account.version, epochs };
  }

  /** Whether trying it could be of use. */
  isEligible(): boolean {
    for (let at = 0; at < this.gates.length; at++) {
      if (this.gates[at]?.admits(this.#limitMs) && this.isWithinLimits(at)) return true;
    }
    return false;
  }

  get #yieldEpochs(): number[] | undefined {
    return this.#yields && this.#yields.version === this.account.version ? this.#yields.epochs : undefined;
  }
}
