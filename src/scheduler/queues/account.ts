import { NOTHING } from "../../model/resources.ts";
import { type Vector, vectorOf } from "../structures/vector.ts";
import type { QueuePolicy } from "../types.ts";
import type { Meter } from "./meter.ts";
import { UserRunTimes } from "./run-times.ts";

/** Less history than this is forgotten. */
const NEGLIGIBLE = 1e-9;

/** What an account needs of the queue that owns it. */
export interface AccountOwner {
  readonly policy: QueuePolicy;
  readonly meter: Meter;
  readonly own: Meter;
  reorderPath(): void;
}

/** One user in one queue. */
export class Account {
  /** Every meter that the account's jobs are charged to. */
  readonly meters: readonly Meter[];
  /** The meters that have a limit, nearest first. */
  limits: readonly Meter[] = [];
  readonly runTimes = new UserRunTimes();
  waitingClasses = 0;
  quotaReservations = 0;

  constructor(
    private readonly owner: AccountOwner,
    /** The user's usage in this queue and those under it. */
    readonly meter: Meter,
    above: Account | undefined,
  ) {
    this.meters = [owner.own, meter, owner.meter, ...(above?.meters.slice(1) ?? [])];
    this.readLimits();
  }

  get isIdle(): boolean {
    const { meter } = this;
    return meter.history < NEGLIGIBLE && this.waitingClasses + meter.runningJobs + this.quotaReservations === 0;
  }

  readLimits(): void {
    const { perUser } = this.owner.policy;
    this.meter.max = vectorOf(perUser?.max ?? NOTHING);
    this.meter.maxJobs = perUser?.maxRunningJobs;
    this.limits = this.meters.filter(({ isLimited }) => isLimited);
  }

  charge(needs: Vector, times: number): void {
    for (const meter of this.meters) meter.charge(needs, times);
    this.owner.reorderPath();
  }

  /** Returns the nearest limit that a step would exceed. `isStart` says that the step's job would begin to run. */
  blocker(total: Vector, reservedQuota: Vector | undefined, isStart: boolean): Meter | undefined {
    for (const meter of this.limits) {
      if (!meter.allows(total, reservedQuota) || (isStart && meter.isOutOfJobs)) return meter;
    }
    return undefined;
  }
}
