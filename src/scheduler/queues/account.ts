import type { Vector } from "../structures/vector.ts";
import type { QueuePolicy } from "../types.ts";
import { userCeiling } from "./ceilings.ts";
import type { Keeping, Usage } from "./keeping.ts";
import type { Meter } from "./meter.ts";
import { UserRunTimes } from "./run-times.ts";

/** Less history than this is forgotten. */
const NEGLIGIBLE = 1e-9;

/** What an account needs of the queue that owns it. */
export interface AccountOwner {
  readonly policy: QueuePolicy;
  readonly meter: Meter;
  readonly own: Meter;
  readonly keeping: Keeping;
  readonly parent: AccountOwner | undefined;
  readonly isMetered: boolean;
  account(user?: string, group?: string): Account;
  groupMeter(group: string): Meter;
  reorderPath(): void;
}

/** One user in one queue. The jobs that count against a group's limits have an account for that group. */
export class Account {
  /** Every meter that the account's jobs are charged to. */
  meters: readonly Meter[] = [];
  /** The meters that have a limit, nearest first. */
  limits: readonly Meter[] = [];
  readonly runTimes = new UserRunTimes();
  waitingClasses = 0;
  quotaReservations = 0;

  constructor(
    private readonly owner: AccountOwner,
    /** The user's usage in this queue and those under it. */
    readonly meter: Meter,
    readonly group: string | undefined,
  ) {
    this.readLimits();
  }

  get isIdle(): boolean {
    const { meter } = this;
    return meter.history < NEGLIGIBLE && this.waitingClasses + meter.runningJobs + this.quotaReservations === 0;
  }

  /** The accounts of the queues above must have read theirs. */
  readLimits(): void {
    const { owner, meter, group } = this;
    const { policy, parent } = owner;
    const ofGroup = group === undefined ? [] : [owner.groupMeter(group)];
    meter.setCeiling(userCeiling(policy, meter.user));
    ofGroup[0]?.setCeiling(policy.groups?.get(group ?? ""));
    const above = parent?.isMetered ? parent.account(meter.user, group).meters.slice(1) : [];
    const meters = [owner.own, meter, ...ofGroup, owner.meter, ...above];
    // Meters are only ever added, and the list is a key for what has been worked out from it.
    if (meters.length > this.meters.length) this.meters = meters;
    this.limits = meters.filter(({ isLimited }) => isLimited);
  }

  /** Returns how much of one of its limits other queues keep idle from a request. */
  keptFrom(limit: Meter, total: Vector, usage?: Usage): Vector | undefined {
    return this.owner.keeping.keptFrom(limit, total, usage);
  }

  charge(needs: Vector, times: number): void {
    for (const meter of this.meters) meter.charge(needs, times);
    this.owner.reorderPath();
  }

  /** Returns the nearest limit that a step would exceed. `isStart` says that the step's job would begin to run. */
  blocker(total: Vector, reservedQuota: Vector | undefined, isStart: boolean): Meter | undefined {
    for (const meter of this.limits) {
      const kept = this.keptFrom(meter, total);
      if (!meter.allows(total, reservedQuota, kept) || (isStart && meter.isOutOfJobs)) return meter;
    }
    return undefined;
  }
}
