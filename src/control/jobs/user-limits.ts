import { MusterError } from "../../model/errors.ts";
import { showBytes } from "../../model/files.ts";
import { footprintOf } from "../../model/footprint.ts";
import { plural } from "../../model/wording.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { Collections } from "../../store/collections.ts";
import type { JobRecord } from "../../store/records.ts";
import { STORED_SIZES } from "../../store/stored-sizes.ts";
import type { Kernel } from "../kernel/index.ts";
import type { PlannedJob } from "./first-record.ts";

/** The most that one user may have. Sizes are footprints. */
export interface JobLimits {
  readonly liveJobs: number;
  readonly liveBytes: number;
  readonly storedBytes: number;
  /** How many the server has memory for. Past that, only users with few jobs may add more. */
  readonly liveJobsInAll?: () => number;
}

/** What a change would add to what a user has. */
export interface Growth {
  readonly owner: string;
  readonly jobs: number;
  readonly bytes: number;
}

type Charged = Pick<JobRecord, "owner" | "footprint">;
type Amounts = { jobs: number; bytes: number };

const FEW_JOBS = 200;
const NONE: Readonly<Amounts> = { jobs: 0, bytes: 0 };

/** The environment of a caller is left out: the jobs of a call share it, and only the home's owner has one. */
export function footprintOfJob({ definition, rows }: Pick<PlannedJob, "definition" | "rows">): number {
  return footprintOf({ ...definition, caller: undefined }) + (rows ? footprintOf(rows) : 0);
}

/** Counts what each user has in memory and on record, so that no one user can fill either. */
export class UserLimits {
  readonly #live = new Map<string, Amounts>();
  #liveJobs = 0;
  readonly #stored: Map<string, number>;

  constructor(
    private readonly deps: Pick<Kernel, "committer"> & { readonly jobLimits?: JobLimits },
    stored: Collections,
  ) {
    this.#stored = new Map(stored.all(STORED_SIZES).map(({ owner, bytes }) => [owner, bytes]));
  }

  *checkRoomFor(plans: readonly PlannedJob[]): Steps {
    this.checkRoom(yield* mapInSteps(plans, (plan) => ({ owner: plan.owner, jobs: 1, bytes: footprintOfJob(plan) })));
  }

  /** Throws if the changes together would take a user past a limit. One who is past it may still shrink. */
  checkRoom(changes: readonly Growth[]): void {
    const { jobLimits: most } = this.deps;
    if (!most) return;
    const added = new Map<string, Amounts>();
    for (const { owner, jobs, bytes } of changes) add(added, owner, jobs, bytes);
    for (const [owner, { jobs, bytes }] of added) {
      const [live, stored] = [this.#live.get(owner) ?? NONE, this.#stored.get(owner) ?? 0];
      const refuse = (has: string, adds: string, limit: string, remedy: string, setting: string): never => {
        const advice = `${remedy}, or ask an admin to raise userLimits.${setting}`;
        throw new MusterError(
          "UserLimit",
          `${owner} has ${has}, this adds ${adds}, and the limit is ${limit}; ${advice}`,
        );
      };
      const ending = "wait for some to end, cancel some";
      if (jobs > 0 && live.jobs + jobs > most.liveJobs) {
        refuse(plural(live.jobs, "live job"), `${jobs}`, `${most.liveJobs}`, ending, "liveJobs");
      }
      const isHeapFull = this.#liveJobs + jobs > (most.liveJobsInAll?.() ?? Number.POSITIVE_INFINITY);
      if (jobs > 0 && live.jobs + jobs > FEW_JOBS && isHeapFull) {
        const has = `the server has ${plural(this.#liveJobs, "live job")}, ${live.jobs} of them ${owner}'s`;
        const advice = `${ending}, or ask an admin for a larger heap`;
        throw new MusterError("UserLimit", `${has}, and has no memory for ${jobs} more; ${advice}`);
      }
      if (bytes > 0 && live.bytes + bytes > most.liveBytes) {
        const has = `${showBytes(live.bytes)} of live jobs`;
        refuse(has, showBytes(bytes), showBytes(most.liveBytes), ending, "liveSize");
      }
      if (bytes > 0 && stored + bytes > most.storedBytes) {
        const has = `${showBytes(stored)} of jobs on record`;
        refuse(has, showBytes(bytes), showBytes(most.storedBytes), "delete old jobs", "storedSize");
      }
    }
  }

  /** Counts a job into memory with 1, and out of it with -1. */
  countLive({ owner, footprint = 0 }: Charged, sign: 1 | -1): void {
    add(this.#live, owner, sign, sign * footprint);
    this.#liveJobs += sign;
  }

  /** Counts a job into the store with 1, and out of it with -1. */
  countStored({ owner, footprint = 0 }: Charged, sign: 1 | -1): void {
    const bytes = (this.#stored.get(owner) ?? 0) + sign * footprint;
    if (bytes > 0) this.#stored.set(owner, bytes);
    else this.#stored.delete(owner);
    this.deps.committer.changes.collections.set(STORED_SIZES, owner, bytes > 0 ? { owner, bytes } : undefined);
  }
}

function add(byOwner: Map<string, Amounts>, owner: string, jobs: number, bytes: number): void {
  const before = byOwner.get(owner) ?? NONE;
  const after = { jobs: before.jobs + jobs, bytes: before.bytes + bytes };
  if (after.jobs === 0 && after.bytes === 0) byOwner.delete(owner);
  else byOwner.set(owner, after);
}
