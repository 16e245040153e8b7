import type { Amounts } from "../../model/resources.ts";
import type { Ask } from "../ask.ts";
import { Heap } from "../heap.ts";
import type { Step } from "../steps.ts";
import type { Terms } from "../types.ts";
import type { Account } from "./account.ts";
import type { Gate } from "./gate.ts";
import type { Excess } from "./meter.ts";

/** A job's place in a line. */
export interface Ticket {
  terms: Terms;
  step: Step;
  readonly line: Line;
  /** Settles ties. */
  readonly serial: number;
  /** It is out of its line while it has a reservation. */
  isReserved: boolean;
  /** The version at which it last asked for a reservation. */
  askedAt?: number;
  /** When a search for victims, which failed, may be made again. */
  retry?: { readonly version: number; readonly atVersion: number; readonly atMs: number; readonly maturesAtMs: number };
}

export function compareUrgency({ terms: a }: Ticket, { terms: b }: Ticket): number {
  return Number(b.isRepair ?? false) - Number(a.isRepair ?? false) || b.priority - a.priority;
}

/** Priority, then age. */
export function compareTickets(a: Ticket, b: Ticket): number {
  return compareUrgency(a, b) || a.terms.arrival - b.terms.arrival || a.serial - b.serial;
}

/** What a line's jobs have in common, other than their asks. */
export interface Conditions {
  /** Infinite if they have no time limit. */
  readonly limitMs: number;
  /** The quota that is held for it. A job that has some waits in a line of its own. */
  readonly held: Amounts | undefined;
  /** They are not running yet, and some limit counts running jobs. */
  readonly isStart: boolean;
}

/** One user's jobs in one queue that ask for the same. If the first cannot start, none can, so only it is tried. */
export class Line {
  readonly tickets = new Heap<Ticket>(compareTickets);
  /** Reserved ones too. */
  size = 0;
  #version = -1;
  /** For each gate: the limit that its ask would pass, or the epoch in which it must leave the quota to a job ahead. */
  #obstacles: (Excess | number | undefined)[] = [];

  constructor(
    readonly key: string,
    readonly account: Account,
    /** One for each of its asks. */
    readonly gates: readonly Gate[],
    readonly conditions: Conditions,
    private readonly room: { readonly epoch: number },
  ) {}

  excess({ total }: Ask): Excess | undefined {
    return this.account.excess(total, this.conditions.held, this.conditions.isStart);
  }

  isWithinLimits(gate: number): boolean {
    const obstacle = this.account.limits.length === 0 ? undefined : this.#current()[gate];
    return typeof obstacle === "number" ? obstacle !== this.room.epoch : obstacle === undefined;
  }

  get isYielding(): boolean {
    return this.#current().includes(this.room.epoch);
  }

  yieldQuota(gate: number, epoch: number): void {
    for (const meter of this.account.limits) meter.hasYielders = true;
    this.#current()[gate] = epoch;
  }

  /** Whether trying it could be of use. */
  isEligible(): boolean {
    for (let at = 0; at < this.gates.length; at++) {
      if (this.gates[at]?.admits(this.conditions.limitMs) && this.isWithinLimits(at)) return true;
    }
    return false;
  }

  #current(): (Excess | number | undefined)[] {
    const { version } = this.account;
    if (version !== this.#version) this.#obstacles = this.gates.map(({ ask }) => this.excess(ask));
    this.#version = version;
    return this.#obstacles;
  }
}
